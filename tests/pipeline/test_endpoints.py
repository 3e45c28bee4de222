"""Every kind of target, two encoders and a failed slide, from simulated features to the page and to a second cohort."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from pyutils.benchmark.tables import write_tables
from pyutils.display.section import Handed, Named
from pyutils.report.page import write_report
from pyutils.report.record import RunRecord
from pyutils.stats.bootstrap import resample_counts
from pyutils.task.records import read_record
from tests.fixtures.browser import check_figures, check_first_screen, check_layouts, column, opened
from tests.fixtures.endpoints import Cohort
from tests.fixtures.nextflow import nextflow
from tests.fixtures.platforms import task_folders
from tests.fixtures.studies import concluded

pytestmark = [pytest.mark.pipeline, pytest.mark.slow, pytest.mark.ci]

LONG = "A_PROGRAMME_WITH_A_NAME_THAT_IS_AS_LONG_AS_THOSE_OF_REACTOME_AND_ENDS_HERE"
GENES = ["AR", *(f"{letter}AR" for letter in "BCDEFGHIJKLMNOPQRSTU"), *(f"G{number}" for number in range(60))]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """`first.csv` has 200 patients and `second.csv` 100. The first 21 genes, and all else, follow morphology."""
    folder, cohort = tmp_path_factory.mktemp("endpoints"), Cohort(0, patients=300)
    rng, shape, ids = cohort.rng, cohort.morphology, pd.Index(cohort.ids, name="patient_id")
    rows = []
    for encoder, noise in (("sharp", 1), ("blurred", 6)):
        for patient, values in cohort.embedding.values.iterrows():
            tiles = 5 + values.to_numpy() + rng.normal(0, noise, (3, 32))
            np.save(folder / f"{encoder}_{patient}.npy", tiles * (patient != "p007"))
            rows.append((patient, patient, cohort.sites[patient], f"{encoder}_{patient}.npy", encoder))
    sheet = pd.DataFrame(rows, columns=["slide_id", "patient_id", "site", "features", "encoder"])
    for name, own in sheet.groupby(np.where(sheet["patient_id"] < "p200", "first", "second")):
        own.to_csv(folder / f"{name}.csv", index=False)
    expression = 8 + np.outer(shape, np.arange(len(GENES)) < 21) + rng.normal(size=(300, len(GENES)))
    pd.DataFrame(expression, ids, GENES).to_csv(folder / "rna.csv")
    (folder / "sets.gmt").write_text(
        f"{LONG}\t\t" + "\t".join(GENES[:21]) + "\nnoise\t\t" + "\t".join(GENES[21:]) + "\n"
    )
    followed = cohort.survival(shape + cohort.age / 2, cohort.tissue)
    clinical = {
        "subtype": cohort.classes(2 * shape).targets["0"].map(dict(enumerate(["CMS1", "CMS2", "CMS3", "CMS4"])))
    }
    clinical |= {"os_months": followed.targets["0"], "os_status": 1 * followed.events["0"], "age": 60 + 9 * cohort.age}
    pd.DataFrame(clinical, ids).to_csv(folder / "clinical.csv")
    pd.DataFrame({"composition_tumour": cohort.tissue}, ids).to_csv(folder / "covariates.csv")
    kinds = np.where(shape + rng.normal(size=300) > 0.7, "Missense_Mutation", "Silent")
    variants = pd.DataFrame({"Hugo_Symbol": "TP53", "Tumor_Sample_Barcode": ids, "Variant_Classification": kinds})
    variants[10:].to_csv(folder / "calls.maf", sep="\t", index=False)
    return folder


TABLES = ["--expression", "rna.csv", "--clinical", "clinical.csv", "--mutations", "calls.maf", "--permutations", "499"]


@pytest.fixture(scope="module")
def first(folder):
    asked = ["--targets", "subtype,os_months:os_status", "--genes", "all", "--programmes", "sets.gmt"]
    more = ["--covariates", "covariates.csv", "--analyses", "benchmark", "--tile_maps", "false"]
    return nextflow(folder, "--input", "first.csv", *TABLES, *asked, *more).succeeded()


@pytest.fixture(scope="module")
def second(first, folder):
    run = nextflow(folder, "--input", "second.csv", *TABLES, "--apply", "results", "--outdir", "applied").succeeded()
    return replace(run, results=folder / "applied")


def test_each_planted_target_is_found_and_patients_who_were_not_sequenced_are_not_counted(first):
    scores = first.table("benchmark/scores").query("features == 'sharp' and split == 'patient'").set_index("target")
    assert scores["n"].to_dict() == {
        LONG: 199,
        "noise": 199,
        "subtype": 199,
        "os_months:os_status": 199,
        "TP53 mutation": 190,
    }
    assert (scores.drop("noise")["q"] <= 0.05).all()
    assert first.table("benchmark/survival")["covariates"].map(list).tolist() == [["age"]]
    assert set(first.table("benchmark/verdicts")["features"]) == {"blurred+sharp"}
    genes = first.table("benchmark/genes").query("features == 'sharp'").set_index("gene")
    assert (genes.loc[GENES[:21], "q_adjusted"] <= 0.05).all()
    assert (genes.loc[GENES[21:], "q_adjusted"] <= 0.05).mean() < 0.1


def test_the_saved_models_of_every_kind_predict_a_second_cohort(second):
    scores = second.table("benchmark/applied_scores").query("features == 'sharp'").set_index("target")
    assert set(scores["n"]) == {100}
    assert (scores.drop("noise")["p_holm"] <= 0.05).all()
    assert scores.loc[["subtype", "TP53 mutation"], "auc"].min() > 0.65 < scores.loc["os_months:os_status", "c_index"]
    genes = second.table("benchmark/applied_genes").query("features == 'sharp'").set_index("gene")
    assert (genes.loc[GENES[:21], "q"] <= 0.05).all()
    assert second.table("benchmark/predicted_expression/sharp").shape == (100, 1 + len(GENES))


@pytest.mark.parametrize("name", ["first", "second"])
def test_the_page_has_each_kinds_figures_and_fits_a_phone_and_paper(request, name):
    results = request.getfixturevalue(name).results
    check_figures(results)
    drawn = {file.name.partition("-")[0] for file in results.glob("figures/*.svg")}
    assert drawn >= {"ranking.svg", "predicted", "roc", "confusion", "genes", *["risk"] * (name == "first")}
    assert "ENDS_HERE" in "".join(re.findall(r">([^<]*)</text>", (results / "figures/ranking.svg").read_text()))
    with opened(results / "report.html") as page:
        assert "predict 4 of 5 targets." in page.locator("#best").inner_text()
        assert column(page.locator("#ranking"), 1)[0] == LONG
        assert page.locator("#ranking tbody tr").count() == 5
        page.locator("#ranking").get_by_role("link", name="subtype").click()
        assert page.locator("details[open] img[alt^='confusion-subtype']").is_visible()
        check_layouts(page)


def test_a_search_puts_the_exact_gene_first_and_finds_a_typed_minus(first):
    with opened(first.results / "report.html") as page:
        genes, search = page.locator(".predictable").first, page.locator(".search:has(+ .predictable) input").first
        search.fill("ar")
        assert (column(genes, 1)[0], len(column(genes, 1))) == ("AR", 21)
        search.fill("-0.1")
        assert column(genes, 1)
        assert all("\N{MINUS SIGN}0.1" in row for row in genes.locator("tbody tr").all_text_contents())


def test_all_who_were_left_out_are_named_and_nothing_is_said_of_what_was_not_there(first):
    with opened(first.results / "report.html") as page:
        rest = page.locator("#left-out + .search + .scroll details").first
        assert "p299" not in page.locator("body").inner_text()
        rest.locator("summary").click()
        assert all(f"p{number}" in rest.locator("..").inner_text() for number in range(200, 300))
        text = page.locator("body").text_content()
    assert "every value is 0" in text
    assert not re.search(r"had not seen: noise|over 0% reliable|[Oo]nly tumour samples", text)


def test_tables_figures_and_methods_can_be_taken_away(first):
    with opened(first.results / "report.html") as page:

        def downloaded(button):
            with page.expect_download() as download:
                button.get_by_text("Download").first.click()
            return download.value.path()

        ranking = pd.read_csv(downloaded(page.locator(".search:has(+ #ranking)")), sep="\t")
        assert ranking["Target"].tolist() == column(page.locator("#ranking"), 1)
        assert downloaded(page.locator(".wide")).read_bytes() == (first.results / "figures/gates.svg").read_bytes()
        methods = downloaded(page.locator("#methods + .take")).read_text()
    assert methods.split() == (first.results / "methods.txt").read_text().split()
    assert re.search(r"(?m)^\[\d+\] Di Tommaso", methods)
    assert not re.search(r"beyond_controls|p_holm|gate \d", methods)


@pytest.mark.parametrize("count", [4, 50, 500])
def test_the_first_screen_names_the_best_and_those_beyond_the_controls(first, tmp_path, monkeypatch, count):
    # Each target's own charts are folded away, and would take most of the time.
    monkeypatch.setattr("pyutils.benchmark.report.section.MOST_DRAWN", 0)
    monkeypatch.setattr("pyutils.benchmark.report.section._charts", lambda *_: [])
    monkeypatch.setitem(resample_counts.__kwdefaults__, "resamples", 20)
    cohort = Cohort(0, dimensions=16)
    values = cohort.rng.normal(size=(200, count))
    values[:, -2:] += np.column_stack([9 * cohort.tissue, 2 * cohort.morphology])
    study = replace(cohort.study(values, "composition", "cells"), permutations=40 * count)
    names = [*(f"HALLMARK_NOTHING_AT_ALL_{number}" for number in range(count - 2)), "tissue", "shape"]
    study = replace(study, targets=study.targets.set_axis(names, axis=1))
    found = concluded(study, cohort.embedding)
    write_tables(found.arrow(), tmp_path / "found", {"further_permutations": study.permutations})
    task = min(task_folders(first, "write_report"), key=lambda folder: folder.stat().st_mtime)
    named, run = [Named("benchmark", "tables", "", tmp_path / "found")], read_record(RunRecord, task / "run.json")
    write_report(run, Handed("cohort", named, task / "tables", pictures={}, simulated=False, out=tmp_path))
    with opened(tmp_path / "report.html") as page:
        check_first_screen(page, best="tissue", beyond="shape")
        assert page.locator("#ranking tbody tr").count() == min(count, 200)
        assert column(page.locator("#ranking"), 1)[:2] == ["tissue", "shape"]
