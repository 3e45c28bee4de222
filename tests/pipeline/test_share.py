"""`share/` of a simulated cohort in which every id, name and path is planted, and so can be searched for."""

import shutil

import numpy as np
import pandas as pd
import pytest

from pyutils.atlas.model import load_atlas
from pyutils.gecko.checkpoint import load_checkpoint
from tests.fixtures.browser import opened
from tests.fixtures.leaks import found_in
from tests.fixtures.made import write_cohort
from tests.fixtures.nextflow import nextflow

pytestmark = [pytest.mark.pipeline, pytest.mark.slow, pytest.mark.ci]

PLANTED, PATIENTS, FIRST_RECORD = "Qzx", 40, 73_400_000


def write_tables(folder, sheet):
    """With patients who have no slide, a value that is left out, a name, a record number and an odd RNA sample."""
    rng, ids = np.random.default_rng(0), [*sheet["patient_id"], f"{PLANTED}noslide"]
    age = np.append(sheet["age"], 0)
    clinical = pd.DataFrame({"patient_id": ids, "age": age, "kind": np.where(age > 0, "high", "low")})
    clinical = clinical.assign(
        OS_MONTHS=rng.exponential(30, len(ids)).round(1), OS_STATUS=rng.integers(2, size=len(ids))
    )
    clinical = clinical.assign(
        record=FIRST_RECORD + 7 * np.arange(len(ids)), who=[f"{PLANTED} Person {i}" for i in ids]
    )
    clinical.loc[3, ["age", "kind"]] = 1e9, f"{PLANTED}odd"
    clinical.to_csv(folder / f"{PLANTED}clinical.csv", index=False)
    genes = pd.DataFrame(8 + rng.normal(size=(len(ids), 30)) + age[:, None], ids).add_prefix("G")
    genes.iloc[5] = 8
    genes.to_csv(folder / f"{PLANTED}rna.csv", index_label="patient_id")
    (folder / f"{PLANTED}sets.gmt").write_text("up\tsimulated\tG0\tG1\tG2\n")
    controls = {"patient_id": ids, "composition_tumour": rng.random(len(ids))}
    pd.DataFrame(controls).to_csv(folder / f"{PLANTED}controls.csv", index=False)
    examples = clinical[10:PATIENTS].groupby("kind").head(2)
    concepts = {"class": examples["kind"], "concept": examples["kind"] + " look", "slide_id": examples["patient_id"]}
    pd.DataFrame(concepts).to_csv(folder / f"{PLANTED}concepts.csv", index=False)


def tables_in(folder):
    return [
        part
        for name in ("clinical", "expression")
        for part in (f"--{name}", folder / f"{PLANTED}{name.replace('expression', 'rna')}.csv")
    ]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp(f"{PLANTED}folder")
    sheet = write_cohort(folder, f"{PLANTED}p", patients=PATIENTS, site=["north", "south"] * (PATIENTS // 2))
    write_tables(folder, sheet)
    (folder / sheet["features"][7]).write_text("damaged")
    options = ["--input", folder / f"{PLANTED}p.csv", *tables_in(folder), "--programmes", folder / f"{PLANTED}sets.gmt"]
    options += ["--covariates", folder / f"{PLANTED}controls.csv", "--concepts", folder / f"{PLANTED}concepts.csv"]
    options += ["--targets", "age,OS_MONTHS:OS_STATUS", "--genes", "all", "--label", "kind", "--folds", "2"]
    options += ["--permutations", "99", "--bootstraps", "20", "--atlas_min_chart", "5", "--gecko_methods", "gecko"]
    return nextflow(folder, *options, "--gecko_epochs", "1", "--gecko_width", "8", "--gecko_top_k", "2").succeeded()


def test_no_byte_or_table_of_it_has_an_id_a_name_or_a_path(trained):
    secrets = [PLANTED, trained.results.parent.parent, *(FIRST_RECORD + 7 * np.arange(PATIENTS))]
    assert {"report.html", "benchmark/fitted.parquet", "atlas/made/atlas.parquet"} <= set(
        found_in(trained.results, secrets)
    )
    assert found_in(trained.results / "share", secrets) == {}


def test_it_has_the_answers_and_no_row_about_one_patient(trained):
    share = trained.results / "share"
    with opened(share / "report.html") as page:
        assert "warnings about the inputs" in page.locator("body").inner_text()
        assert page.locator("#ranking tbody tr").count() == 3
    assert (share / "methods.txt").read_text() == (trained.results / "methods.txt").read_text()
    assert {file.name for file in share.glob("figures/*.svg")} == {
        f.name for f in trained.results.glob("figures/*.svg")
    }
    assert not [
        *share.glob("figures/predicted*.tsv"),
        *share.glob("figures/atlas*.tsv"),
        *share.glob("figures/risk*.tsv"),
    ]
    ours, theirs = (load_atlas(folder / "atlas/made/atlas.parquet")[0] for folder in (share, trained.results))
    assert len(ours.coordinates) <= len(theirs.coordinates) / 5
    assert (ours.home.size, ours.distances.size, ours.members.size) == (0, 0, 0)
    assert not load_checkpoint(share / "gecko/checkpoints/gecko.safetensors").prior.concepts.examples.size
    assert pd.read_parquet(share / "benchmark/fitted.parquet").empty


def test_the_other_results_have_no_absolute_path_no_figure_has_ids_and_no_identifier_is_a_trait(trained):
    assert found_in(trained.results, [trained.results.parent.parent], but=("pipeline_info/",)) == {}
    assert found_in(trained.results / "figures", [PLANTED]) == {}
    assert {"age", "kind=high"} <= set(features := trained.table("atlas/made/associations")["feature"])
    assert not features.str.startswith(("record", "who")).any()


def test_it_applies_to_a_new_hospital_as_the_full_results_do_and_recognises_the_training_patients(trained, tmp_path):
    folder = trained.results.parent
    old, new = pd.read_csv(folder / f"{PLANTED}p.csv")[20:30], write_cohort(tmp_path, "new", site="east")
    sheet = pd.concat([old.assign(features=[folder / name for name in old["features"]]), new])
    sheet.to_csv(tmp_path / "sheet.csv", index=False)
    write_tables(tmp_path, sheet)
    shutil.copytree(trained.results / "share", tmp_path / "received")
    options = ["--input", "sheet.csv", *tables_in(tmp_path), "--label", "kind", "--permutations", "99", "-resume"]
    full = nextflow(tmp_path, *options, "--apply", trained.results, "--outdir", "full").succeeded()
    run = nextflow(tmp_path, *options, "--apply", "received").succeeded()
    full.results = tmp_path / "full"

    predictions = run.table("benchmark/applied_predictions")
    assert set(predictions.query("in_training")["patient_id"]) == set(old["patient_id"])
    assert set(run.table("atlas/made/patients").query("in_atlas")["patient_id"]) == set(old["patient_id"])
    assert set(run.table("gecko/exclusions").query("reason.str.contains('has seen')")["id"]) <= set(old["patient_id"])
    for name in ("applied_predictions", "applied_scores", "applied_genes"):
        pd.testing.assert_frame_equal(run.table(f"benchmark/{name}"), full.table(f"benchmark/{name}"))
    for name in ("atlas/made/patients", "atlas/made/charts", "atlas/made/replication", "gecko/exclusions"):
        ours, theirs = (own.table(name).filter(regex="^(?!ordering_(diffusion|graph|random))") for own in (run, full))
        pd.testing.assert_frame_equal(ours, theirs)
    ours, theirs = (own.table("gecko/scores").query("method != 'nearest_example'") for own in (run, full))
    np.testing.assert_allclose(ours["score"], theirs["score"])
    for page in (run.results / "report.html", run.results / "share/report.html"):
        text = page.read_text()
        assert text.index("hospitals that the saved models have not seen: east") < text.index('id="best"')
