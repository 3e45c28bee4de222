"""Table 1, the diagrams, the workbook and the checklist, from a simulated cohort with a failed slide and spots."""

import re
import shutil
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import histosignal as hs
from pyutils.display.references import reference_to
from pyutils.display.section import Named, Sheet
from pyutils.encoders.catalogue import CATALOGUE
from pyutils.report.page import write_report
from pyutils.report.rna import _figure
from pyutils.report.table_one import RARER, Characteristic, as_printed, in_groups, of_training
from pyutils.report.workbook import write_workbook
from pyutils.spatial.tables import MAPS, SPATIAL
from tests.fixtures.browser import check_figures, check_layouts, column, hidden_with_no_cue, opened, smallest_text
from tests.fixtures.leaks import found_in
from tests.fixtures.made import write_cohort
from tests.fixtures.released import RELEASED

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

PATIENTS, DAMAGED, SURVIVAL = 60, "Qzx7", "OS_MONTHS:OS_STATUS"


def write_clinical(folder, name, patients):
    rng = np.random.default_rng(patients)
    sheet = write_cohort(folder, name, patients=patients, site=np.resize(["north", "south"], patients))
    clinical = pd.DataFrame(
        {
            "age": 60 + 10 * rng.normal(size=patients),
            "grade": ["Qzxodd", None, *np.resize(["G1", "G2", "G2", "G3", "G3"], patients - 2)],
            "marker": np.where(sheet["age"] > 0, "yes", "no"),
            "OS_MONTHS": rng.exponential(30, patients),
            "OS_STATUS": rng.integers(2, size=patients),
        },
        sheet["patient_id"],
    )
    clinical.to_csv(folder / f"{name}_clinical.csv")
    return clinical


def write_spots(folder):
    """What the comparison with spots writes, for six slides."""
    x, y = 100 * np.argwhere(np.ones((8, 8))).T
    cells = [{"slide_id": f"Qzx{at}", "target": "immune", "features": "made"} for at in range(6)]
    scores = {"rho": 0.5, "p": 5.4e-05, "q": 5.4e-05, "spots": 64, "spots_on_tiles": 64, "n": 64, "held_out": "fold"}
    maps = {"x": x, "y": y, "predicted": np.float32(x), "measured": np.float32(x + y)}
    for kind, name, values in ((SPATIAL, "spatial", scores), (MAPS, "spatial_maps", maps)):
        kind.write(folder / f"{name}.parquet", pa.Table.from_pylist([cell | values for cell in cells], kind.schema))
    return Named("spatial", "tables", "", folder)


@pytest.fixture(scope="module", autouse=True)
def without_each_targets_charts():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("pyutils.benchmark.report.section.MOST_DRAWN", 0)
        patch.setattr("pyutils.benchmark.report.section._charts", lambda *_: [])
        yield


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("paper")


@pytest.fixture(scope="module")
def clinical(folder):
    clinical = write_clinical(folder, "Qzx", PATIENTS)
    (folder / f"{DAMAGED}.npy").write_text("damaged")
    return clinical.drop(DAMAGED)


@pytest.fixture(scope="module")
def results(folder, clinical):
    def with_spots(run, handed, measurements):
        named = [*handed.named, write_spots(handed.out / "benchmark")]
        write_report(run, replace(handed, named=named), measurements)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("pyutils.report.run.write_report", with_spots)
        options = {"clinical": folder / "Qzx_clinical.csv", "targets": ["marker", SURVIVAL], "permutations": 99}
        return hs.benchmark(folder / "Qzx.csv", **options, outdir=folder / "results").folder


def table_one(folder):
    return pd.read_parquet(folder / "cohort/table_one.parquet").fillna({"level": ""})


def test_table_one_is_of_the_included_patients(results, clinical):
    table = table_one(results).set_index(["variable", "level"]).sort_index()
    assert table["n"][["Patients", "Slides", "Hospitals"]].tolist() == [59, 59, 2]
    for variable, values in {"age": clinical["age"], f"{SURVIVAL}, time to either": clinical["OS_MONTHS"]}.items():
        expected = [values.mean(), values.std(), *np.percentile(values, [25, 50, 75])]
        np.testing.assert_allclose(table.loc[(variable, ""), ["mean", "sd", "q1", "median", "q3"]].tolist(), expected)
    for variable in ("grade", "marker"):
        assert table["n"][variable].drop("").to_dict() == clinical[variable].value_counts().to_dict()
        assert table["missing"][variable, ""] == clinical[variable].isna().sum()
    assert table["n"][f"{SURVIVAL}, outcome", "event"] == clinical["OS_STATUS"].sum()


def test_neither_share_nor_the_models_name_a_rare_class_or_a_patient(results):
    assert "cohort/table_one.tsv" in found_in(results, ["Qzxodd"])
    assert found_in(results / "share", ["Qzx"]) == found_in(results / "models", ["Qzx"]) == {}
    assert table_one(results / "models").query("level != ''")["n"].min() >= 5
    assert "quartiles" not in (results / "share/report.html").read_text()
    assert pd.read_csv(results / "share/figures/flow-patients.tsv", sep="\t")["patients"].min() == 59


@pytest.mark.parametrize(
    ("sizes", "kept"),
    [
        ({"a": 20, "b": 5}, {"a": 20, "b": 5}),
        ({"a": 20, "b": 3, "c": 2}, {"a": 20, RARER: 5}),
        ({"a": 20, "b": 9, "c": 1}, {"a": 20, RARER: 10}),
        ({"a": 20, "b": 4}, {}),
    ],
)
def test_no_rare_class_can_be_had_by_subtraction(sizes, kept):
    whole = Characteristic(group="clinical", variable="type", n=sum(sizes.values()))
    rows = in_groups([whole, *(replace(whole, level=level, n=n) for level, n in sizes.items())])
    assert {row.level: row.n for row in rows[1:]} == kept
    assert in_groups(rows) == rows


def test_a_number_that_four_patients_have_is_not_shared():
    row = Characteristic(group="clinical", variable="age", n=4, missing=20, mean=50, sd=3, median=50, q1=48, q3=52)
    assert (len(as_printed([row]).lines), as_printed([row], shared=True).lines) == (3, [])


def test_a_second_cohort_is_beside_the_training_one(results, tmp_path):
    write_clinical(tmp_path, "new", 30)
    models = shutil.copytree(results / "models", tmp_path / "received")
    options = {"clinical": tmp_path / "new_clinical.csv", "apply": models, "permutations": 99}
    applied = hs.benchmark(tmp_path / "new.csv", **options, outdir=tmp_path / "results")
    sheet = pd.read_excel(applied.folder / "supplement.xlsx", "S1 Cohort", engine="calamine", dtype=str)
    sheet = sheet.set_index(["Characteristic", "Class or measure"]).sort_index()
    assert sheet.loc["Patients", "number"].to_dict() == {"Training cohort": "59", "This cohort": "30"}
    assert sheet.loc["marker (target)", "yes"].str.fullmatch(r"\d+ \(\d+%\)").all()


def test_earlier_releases_give_what_they_have(results):
    tables = {path.stem: path for path in results.glob("cohort/*.parquet")}
    saved = of_training({"table_one": tables.pop("table_one")})
    assert of_training(tables) == saved
    assert of_training({"patients": tables["patients"]}) == saved[:3]
    assert of_training({"distribution": results / "models/representations/made/distribution.parquet"}) == saved[2:3]


def test_what_releases_stored_still_describes_their_cohorts():
    patients = RELEASED / "6375e18/results/cohort/patients.parquet"
    assert of_training({"patients": patients})[0].n == pd.read_parquet(patients)["included"].sum()
    rows = of_training({"distribution": RELEASED / "b466348/share/representations/made/distribution.parquet"})
    assert [(row.variable, row.n) for row in rows] == [("Hospitals", 3)]


def test_the_diagrams_add_up(results):
    for unit, reason in {"patients": "every slide failed", "slides": "could not be used"}.items():
        steps = pd.read_csv(results / f"figures/flow-{unit}.tsv", sep="\t", index_col=0)[unit]
        assert steps.to_dict() == {"named in the input files": 60, reason: 1, "included in the study": 59}


def test_the_workbook_lists_its_sheets_and_names_no_patient(results):
    sheets = pd.read_excel(results / "supplement.xlsx", None, engine="calamine")
    contents = sheets.pop("Contents")
    assert dict(zip(contents["Sheet"], contents["Rows"], strict=True)) == {name: len(sheets[name]) for name in sheets}
    assert not any(re.search(r"Qzx\d", sheet.to_csv()) for sheet in sheets.values())


def test_users_text_stays_text_in_the_workbook(tmp_path):
    texts = ["=1+1", "{=A1}", "https://example.org", "007", "SEPT2", "x" * 40_000]
    table = pa.table({"=name": texts, "score": [1.5, None, np.nan, np.inf, 0, 1], "genes": [["A", "B"]] * 6})
    for name in ("first", "again"):
        write_workbook(tmp_path / f"{name}.xlsx", [Sheet("a/b: " + "long" * 10, "", table)] * 2)
    assert (tmp_path / "first.xlsx").read_bytes() == (tmp_path / "again.xlsx").read_bytes()
    read = pd.read_excel(tmp_path / "first.xlsx", 1, engine="calamine", dtype=object, keep_default_na=False)
    assert (read["=name"][:5].tolist(), "cut short" in read["=name"][5]) == (texts[:5], True)
    assert (read["score"].tolist(), read["genes"][0]) == ([1.5, "", "", "inf", 0, 1], "A, B")
    with zipfile.ZipFile(tmp_path / "first.xlsx") as archive:
        assert not re.search(b"<f[ >]|hyperlink", archive.read("xl/worksheets/sheet2.xml"))


def test_each_of_the_27_items_is_answered_or_left_to_the_author(results):
    with opened(results / "report.html") as page:
        items, answers, left = (column(page.locator("#tripod"), number) for number in (1, 3, 4))
    assert [item.partition(".")[0] for item in items] == [str(number) for number in range(1, 28)]
    assert all(answer or rest for answer, rest in zip(answers, left, strict=True))
    assert ("59 were included" in answers[5], "no external validation" in answers[3]) == (True, True)
    assert (items[16], answers[16]) == ("17. Ethics", "")


def test_the_page_says_which_slide_failed_and_why(results):
    with opened(results / "report.html") as page:
        assert "59 of 60 slides are usable; 1 failed" in page.locator("#slides + p").inner_text()
        slide, status, note = page.locator(".pictured").first.locator("td").all_inner_texts()
        assert (slide, status) == (DAMAGED, "failed")
        assert note == pd.read_parquet(results / "slides/status.parquet")["reason"].dropna().item()


def test_spatial_rna_is_on_a_phone_and_on_paper_and_only_counted_in_share(results):
    check_figures(results)
    with opened(results / "report.html") as page:
        page.set_viewport_size({"width": 390, "height": 740})
        page.locator("nav").get_by_text("Spatial RNA").click()
        assert page.locator("img[alt^='spatial-']").count() == 6
        assert (hidden_with_no_cue(page), smallest_text(page) >= 7) == ([], True)
        check_layouts(page)
    with opened(results / "share/report.html") as page:
        assert "6 of 6 predicted maps agree" in page.locator(".answers").inner_text()
        assert page.locator("img[alt^='spatial-']").count() == 0


def test_an_axis_of_genes_has_their_numbers():
    quality = pd.DataFrame({"genes_detected": [19_999, 20_000] * 5, "correlation": np.linspace(0.8, 0.9, 10)})
    quality = quality.assign(sample_id="", patient_id="", outlying=None)
    labels = re.findall(r">([^<]*)</text>", _figure(quality, ["genes_detected", "correlation"], None).svg.decode())
    assert labels[:3] == ["19999", "20000", "Genes detected"]


def test_every_encoders_reference_has_authors_a_year_and_a_doi():
    for encoder in (encoder for encoder in CATALOGUE.values() if encoder.paper):
        assert re.fullmatch(
            r".+ et al\..*\(20\d\d\)\. .+\. https://doi.org/10\.\S+", reference_to(encoder.name, encoder.paper)
        )
