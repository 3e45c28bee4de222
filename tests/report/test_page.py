"""The report in a browser and on paper. The cohort is simulated: 16 targets, of which the first few follow a column."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from pypdf import PdfReader

import histosignal as hs
from tests.fixtures.browser import (
    check_first_screen,
    check_layouts,
    column,
    hidden_with_no_cue,
    on_paper,
    opened,
    smallest_text,
    split_words,
)

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

UNMEASURED = [f"a-patient-who-has-no-slide-{number:04d}" for number in range(1200)]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    rng, ids = np.random.default_rng(0), [f"p{number:03d}" for number in range(120)]
    seen = pd.DataFrame(rng.normal(size=(120, 8)), ids)
    targets = pd.DataFrame(rng.normal(size=(120, 16)), ids).add_prefix("target_")
    targets["target_0"] += 4 * seen[0] - 3 * seen[1]
    targets["target_1"] += 3 * seen[2]
    controls = seen[[0, 1, 7]].set_axis(["cells_cancer_per_mm2", "composition_stroma", "composition_fat"], axis=1)
    genes = pd.DataFrame(8 + rng.normal(size=(120, 40)), ids).add_prefix("G")
    with pytest.MonkeyPatch.context() as patch:
        # Each target's own charts would take most of the time.
        patch.setattr("pyutils.benchmark.report.section.MOST_DRAWN", 1)
        patch.setattr("pyutils.benchmark.report.section._charts", lambda *_: [])
        return hs.benchmark(
            seen,
            clinical=targets.reindex([*ids, *UNMEASURED]),
            targets=list(targets),
            controls=controls,
            expression=genes,
            programmes={"panel": ["G0", "G1"]},
            genes=["all"],
            permutations=700,
            outdir=tmp_path_factory.mktemp("page"),
        )


@pytest.fixture(scope="module")
def browser_page(results):
    with opened(results.folder / "report.html") as page:
        yield page


@pytest.fixture
def page(browser_page):
    browser_page.emulate_media(media="null")
    browser_page.set_viewport_size({"width": 1366, "height": 768})
    browser_page.reload()
    return browser_page


def test_it_leads_with_what_carries_each_predicted_target(page):
    check_first_screen(page, best="target_0", beyond="target_1")
    # One cohort in twenty also has a target of noise that is found by chance.
    first, second, *_ = page.locator(".lead p").all_inner_texts()
    assert re.search(r"In slides that look high, \d+% of the signal is more cancer cells and less stroma\.", first)
    assert re.search(r"No one measurement carries much of that. (9\d|100)% goes with nothing", second)


def test_the_ranking_says_how_many_it_shows_and_its_table_shows_all(page, results):
    assert "The best 12 of 17 targets" in page.locator(".overview h3").inner_text()
    assert page.locator("#ranking").evaluate("box => box.scrollHeight - box.clientHeight") <= 1


@pytest.mark.parametrize("figure", ["gates", "ranking"])
def test_no_words_overlap_in_the_pictures_of_all_targets(page, results, figure):
    page.goto((results.folder / f"figures/{figure}.svg").as_uri())
    boxes = page.eval_on_selector_all("text", "all => all.map(text => text.getBoundingClientRect().toJSON())")
    page.go_back()
    left, right, top, bottom = (pd.DataFrame(boxes)[side].to_numpy() for side in ("left", "right", "top", "bottom"))
    overlapping = (left[:, None] < right) & (top[:, None] + 4 < bottom)
    assert (overlapping & overlapping.T).sum() == len(boxes)


def test_a_phone_has_the_whole_ranking_and_a_hint_under_wider_tables(page):
    hint = page.locator(".predictable + .sideways")
    assert not hint.is_visible()
    page.set_viewport_size({"width": 390, "height": 740})
    hint.wait_for(state="visible")
    check_layouts(page)


def test_sorting_is_by_exact_values_and_holds_during_a_search(page, results):
    exact = results.table("benchmark/genes").set_index("symbol")["rho"].sort_values()
    assert exact.round(2).duplicated().any()
    genes, search = page.locator(".predictable"), page.locator(".search:has(+ .predictable)")
    genes.get_by_role("button").nth(1).click()
    assert column(genes, 1) == list(exact.index)
    search.locator("input").fill("g1")
    assert column(genes, 1) == [gene for gene in exact.index if gene.startswith("G1")]
    search.locator("input").fill("ESR1")
    assert "was not tested" in search.inner_text()
    page.locator("#ranking").get_by_role("button", name="Score [95% interval]").click()
    scores = results.table("benchmark/verdicts").sort_values("rho")
    assert column(page.locator("#ranking"), 1) == list(scores["target"])


def test_a_match_in_a_folded_list_is_shown_and_downloads_have_their_own_names_and_fit_excel(page):
    bar, table = page.locator("#left-out + .search"), page.locator("#left-out + .search + .scroll")
    bar.locator("input").fill(UNMEASURED[700])
    assert UNMEASURED[700] in table.inner_text()
    downloads = []
    for button in (bar, page.locator(".search:has(+ #ranking)")):
        with page.expect_download() as download:
            button.get_by_text("Download").click()
        downloads.append(download.value)
    assert [own.suggested_filename for own in downloads] == ["left-out.tsv", "ranking.tsv"]
    cells = pd.read_csv(downloads[0].path(), sep="\t")["Which"]
    assert cells.str.len().max() < 32_767 < cells.str.len().sum()
    assert set(re.findall(r"[\w-]+", " ".join(cells))) >= set(UNMEASURED)


def test_a_picture_opens_from_the_keyboard_and_back_closes_it(page):
    page.locator(".lead img").first.focus()
    page.keyboard.press("Enter")
    assert page.locator("#enlarged").is_visible()
    page.go_back()
    page.locator("#enlarged").wait_for(state="hidden")
    assert page.locator("#best").is_visible()


def test_paper_splits_no_number_repeats_headings_and_says_what_it_leaves_out(page):
    sheets = [sheet.extract_text() for sheet in PdfReader(io.BytesIO(page.pdf(format="A4"))).pages]
    text = "\n".join(sheets)
    bounds = r"≤[ \N{NO-BREAK SPACE}]?([\d.]*\d)?"
    shown = " ".join(page.locator("td, p").all_text_contents())
    assert set(re.findall(bounds, text)) == set(re.findall(bounds, shown)) >= {"0.0014"}
    with_scores = [sheet for sheet in sheets if re.search(r"mean\s+ridge\s+patient", sheet)]
    assert len(with_scores) > 1
    assert all("Pooling" in sheet for sheet in with_scores)
    assert len(re.findall(r"(?:target_\d+|panel)[^\n]*details not printed", text)) == 17 - 12


def test_paper_has_a_thirteenth_target_that_the_reader_opened(page):
    page.locator("#target-13 > summary").click()
    on_paper(page)
    assert page.locator("#target-13 > p").first.is_visible()
    assert not page.locator("#target-14 > p").first.is_visible()
    note = "summary => getComputedStyle(summary, '::after').content"
    notes = [page.locator(f"#target-{rank} > summary").evaluate(note) for rank in (13, 14)]
    assert ["not printed" in text for text in notes] == [False, True]


def test_paper_splits_no_word_and_keeps_every_column_of_a_very_wide_table(page):
    cells = "<td>composition</td><td class='number'>5.4e-05</td><td>dinov2_small+composition</td>" * 8
    table = f"<div class='scroll'><table>{cells}</table></div>"
    page.locator("#left-out").evaluate("(heading, table) => heading.insertAdjacentHTML('afterend', table)", table)
    check_layouts(page)
    assert split_words(page) == []


@pytest.mark.parametrize("width", [390, 1366])
def test_figures_are_legible_and_nothing_is_hidden_without_a_cue(page, width):
    page.set_viewport_size({"width": width, "height": 740})
    assert hidden_with_no_cue(page) == []
    assert smallest_text(page) >= 7
    table = page.locator("#table-one + .search + .scroll")
    page.locator("#table-one ~ .below").first.click()
    assert table.evaluate("box => box.scrollHeight - box.clientHeight") <= 1


def test_the_menu_has_only_the_analyses_that_ran(page):
    assert page.locator("nav a").all_inner_texts() == ["Answer", "Cohort", "Slides", "Benchmark", "Methods", "Settings"]


def test_no_download_has_two_columns_of_one_name(page):
    with page.expect_download() as download:
        page.locator(".search:has(+ .predictable)").get_by_text("Download").click()
    names = download.value.path().read_text().splitlines()[0].split("\t")
    assert len(set(names)) == len(names)
    assert sum(name.startswith("q") for name in names) > 1
