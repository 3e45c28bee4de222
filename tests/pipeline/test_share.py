"""`share/` and `models/` of a simulated cohort, beside the `share/` that b466348 wrote for the same one."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import histosignal as hs
from pyutils.gecko.checkpoint import load_checkpoint
from pyutils.pooling.patients import read_representation
from pyutils.store.recognition import recognised
from tests.fixtures.browser import opened
from tests.fixtures.leaks import found_in
from tests.fixtures.made import write_cohort
from tests.fixtures.nextflow import nextflow
from tests.fixtures.private import (
    FIRST_RECORD,
    LONE,
    LONE_HOSPITAL,
    PATIENTS,
    PLANTED,
    tables_in,
    write_private_cohort,
    write_tables,
)
from tests.fixtures.recovery import confirmed_ids, inverted_models, plotted, subtypes_at
from tests.fixtures.released import RELEASED

pytestmark = [pytest.mark.pipeline, pytest.mark.slow, pytest.mark.ci]

SENT = RELEASED / "b466348" / "share"
MEANS = "representations/made/mean.parquet"


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp(f"{PLANTED}folder")
    # As in b466348. A model that RNA has taught gives back a blend of the label and the RNA.
    return nextflow(folder, *write_private_cohort(folder), "--rna_teacher", "false").succeeded()


@pytest.fixture
def share(trained):
    return trained.results / "share"


@pytest.fixture
def embeddings(trained):
    return read_representation(trained.results / MEANS)[0].astype(float)


@pytest.fixture
def clinical(trained, embeddings):
    return pd.read_csv(trained.results.parent / f"{PLANTED}clinical.csv", index_col=0).loc[embeddings.index]


def test_no_model_is_there_to_invert(trained, share, embeddings, clinical):
    rna = pd.read_csv(trained.results.parent / f"{PLANTED}rna.csv", index_col=0).loc[embeddings.index]
    # Which is why the manual calls `models/` data about patients.
    for found in (inverted_models(folder, embeddings) for folder in (SENT, trained.results / "models")):
        np.testing.assert_allclose(found["carrier"], clinical["carrier"] == "yes", atol=1e-4)
        np.testing.assert_allclose(found[rna.columns], rna, atol=0.01)
        assert roc_auc_score(clinical["OS_STATUS"], found["OS_MONTHS:OS_STATUS"]) > 0.9
    assert inverted_models(share, embeddings).empty
    assert {file.suffix for file in share.rglob("*.*")} == {".html", ".txt", ".svg", ".tsv"}


def test_no_guess_of_an_id_can_be_confirmed(trained, share, embeddings):
    guesses = [f"{PLANTED}p{number}" for number in range(PATIENTS + 10)]
    assert confirmed_ids(SENT, guesses) == set(embeddings.index)
    assert confirmed_ids(share, guesses) == confirmed_ids(trained.results / "models", guesses) == set()


def test_no_value_or_time_of_death_can_be_read_off_a_figure(share, clinical):
    ages, deaths = clinical["age"][clinical["age"] < 1e9], clinical.query("OS_STATUS == 1")["OS_MONTHS"]
    assert (plotted(SENT, ages), plotted(SENT, deaths)) == (len(ages), len(deaths))
    assert (plotted(share, ages), plotted(share, deaths)) == (0, 0)


def test_no_roc_curve_steps_by_fewer_than_five_of_a_class(share, clinical):
    def smallest_step(file):
        rates = pd.read_csv(file, sep="\t")[["false_positive_rate", "true_positive_rate"]]
        steps = (rates.diff() * clinical["carrier"].value_counts()[["no", "yes"]].to_numpy()).round()
        return steps[steps > 0].min(axis=None)

    assert smallest_step(SENT / "figures/roc-carrier-made.tsv") == 1
    assert min(map(smallest_step, share.glob("figures/*roc*.tsv"))) >= 5


def test_a_hospital_of_one_patient_is_not_named(share, clinical):
    assert subtypes_at(SENT, LONE_HOSPITAL) == [clinical.loc[f"{PLANTED}p{LONE}", "SUBTYPE"]]
    assert (subtypes_at(share, LONE_HOSPITAL), found_in(share, [LONE_HOSPITAL])) == ([], {})


def test_no_byte_or_table_has_an_id_a_name_or_a_path(trained, share):
    secrets = [PLANTED, trained.results.parent.parent, *(FIRST_RECORD + 7 * np.arange(PATIENTS))]
    assert {"report.html", "benchmark/fitted.parquet", "atlas/made/atlas.parquet"} <= set(
        found_in(trained.results, secrets)
    )
    assert found_in(share, secrets) == found_in(trained.results / "models", secrets) == {}


def test_it_has_the_answers_and_the_figures_for_a_paper(trained, share):
    with opened(share / "report.html") as page:
        assert "warnings about the inputs" in page.locator("body").inner_text()
        assert page.locator("#ranking tbody tr").count() == 4
    assert (share / "methods.txt").read_text() == (trained.results / "methods.txt").read_text()
    kinds = {re.match(r"(grouped-)?[a-z]+", file.name)[0] for file in share.glob("figures/*.svg")}
    grouped = {f"grouped-{kind}" for kind in ("predicted", "roc")}
    assert kinds >= {"ranking", "controls", "chance", "carriers", "charts", "gecko", *grouped}
    assert kinds.isdisjoint({"predicted", "roc", "precision", "confusion", "risk", "survival", "atlas", "rna"})


def test_the_other_results_have_no_absolute_path_no_figure_has_ids_and_no_identifier_is_a_trait(trained):
    assert found_in(trained.results, [trained.results.parent.parent], but=("pipeline_info/",)) == {}
    assert found_in(trained.results / "figures", [PLANTED]) == {}
    assert {"age", "kind=high"} <= set(features := trained.table("atlas/made/associations")["feature"])
    assert not features.str.startswith(("record", "who")).any()


def test_models_apply_as_the_full_results_do_and_know_their_patients_under_other_names(trained, tmp_path):
    folder = trained.results.parent
    old, new = pd.read_csv(folder / f"{PLANTED}p.csv")[20:30], write_cohort(tmp_path, "new", site="east")
    names = [f"renamed{number}" for number in range(len(old))]
    old = old.assign(features=[folder / name for name in old["features"]], patient_id=names, slide_id=names)
    sheet = pd.concat([old, new])
    sheet.to_csv(tmp_path / "sheet.csv", index=False)
    write_tables(tmp_path, sheet)
    shutil.copytree(trained.results / "models", tmp_path / "received")
    options = ["--input", "sheet.csv", *tables_in(tmp_path), "--label", "kind", "--permutations", "99", "-resume"]
    full = nextflow(tmp_path, *options, "--apply", trained.results, "--outdir", "full").succeeded()
    run = nextflow(tmp_path, *options, "--apply", "received").succeeded()
    full.results = tmp_path / "full"

    assert set(run.table("benchmark/applied_predictions").query("in_training")["patient_id"]) == set(names)
    assert set(run.table("benchmark/applied_genes")["n"].dropna()) == {len(new)}
    assert set(run.table("atlas/made/patients").query("in_atlas")["patient_id"]) == set(names)
    # The fourth has no label.
    assert set(run.table("gecko/exclusions").query("reason.str.contains('has seen')")["id"]) == set(names) - {names[3]}
    for name in ("applied_predictions", "applied_scores", "applied_genes"):
        pd.testing.assert_frame_equal(run.table(f"benchmark/{name}"), full.table(f"benchmark/{name}"))
    for name in ("atlas/made/patients", "atlas/made/charts", "atlas/made/replication", "gecko/exclusions"):
        ours, theirs = (own.table(name).filter(regex="^(?!ordering_(diffusion|graph|random))") for own in (run, full))
        pd.testing.assert_frame_equal(ours, theirs)
    ours, theirs = (own.table("gecko/scores").query("method != 'nearest_example'") for own in (run, full))
    np.testing.assert_allclose(ours["score"], theirs["score"])
    for page, warning in (("", "the saved models have not seen: east"), ("share", "unlike those that the saved")):
        text = (run.results / page / "report.html").read_text()
        assert text.index(warning) < text.index('id="best"')


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_share_of_b466348_predicts_what_it_did_and_knows_its_patients(trained, embeddings):
    sheet = trained.results.parent / f"{PLANTED}p.csv"
    with pytest.warns(UserWarning) as warned:
        predictions = hs.benchmark(sheet, apply=SENT).table("benchmark/applied_predictions")
    both = predictions.merge(pd.read_parquet(SENT.with_name("fitted.parquet")), on=["target", "features", "patient_id"])
    assert len(both) == predictions["in_training"].sum() == len(pd.read_parquet(SENT.with_name("fitted.parquet")))
    np.testing.assert_allclose(both["predicted_x"], both["predicted_y"], atol=1e-6)
    assert not [warning for warning in warned if "have not seen" in str(warning.message)]
    assert hs.atlas(sheet, apply=SENT).table("atlas/made/patients")["in_atlas"].all()
    saved = load_checkpoint(SENT / "gecko/checkpoints/gecko.safetensors")
    assert set(recognised(saved.patients, [trained.results / MEANS])) >= set(embeddings.index)
