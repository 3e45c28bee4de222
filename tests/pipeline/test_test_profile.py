"""One run of the test profile, in a copy of the pipeline, serves every test here."""

import json
import re
import zipfile
from collections import Counter
from functools import partial

import anndata
import grimp
import numpy as np
import openslide
import pandas as pd
import pytest
from PIL import Image

from pyutils.gecko.checkpoint import load_checkpoint
from pyutils.report.handover import read_names
from pyutils.report.record import RunRecord
from pyutils.report.run import run_report
from pyutils.store.memo import Memo
from pyutils.task.records import read_record
from pyutils.verdict.wording import WORDS
from tests.conftest import PROJECT
from tests.fixtures.browser import check_report
from tests.fixtures.leaks import found_in
from tests.fixtures.nextflow import copy_of_the_pipeline, nextflow, put_back
from tests.fixtures.platforms import task_folders
from tests.fixtures.released import POOLED_OTHERWISE, lost_outputs

pytestmark = [pytest.mark.pipeline, pytest.mark.slow, pytest.mark.ci]

# These run every time.
OF_THE_STORE = {"PLAN", "PLAN_WITH_WEIGHTS", "LOOK_UP", "PUBLISH"}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return copy_of_the_pipeline(tmp_path_factory.mktemp("pipeline"))


def run_in(folder, project, *arguments):
    # With no --model_dir, so that the download is part of the run.
    return nextflow(folder, "-profile", "test", *arguments, project=project, models=None).succeeded()


@pytest.fixture(scope="module")
def first(tmp_path_factory, project):
    return run_in(tmp_path_factory.mktemp("launch folder"), project)


@pytest.fixture
def launch(first, project):
    """Further runs, of which the next test sees nothing."""
    with put_back(folder := first.results.parent), put_back(project):
        yield partial(run_in, folder, project)


def test_every_slide_and_patient_reaches_the_outputs(first):
    status, patients = first.table("slides/status"), first.table("cohort/patients")
    assert (len(status), set(status["status"]), set(status["mpp"].round(2))) == (24, {"ok"}, {0.25, 0.46, 0.5})
    assert patients["included"].tolist() == [True] * 24
    for slide in status.itertuples():
        features = first.table(f"features/dinov2_small/{slide.slide_id}")
        assert list(features) == ["x", "y", "embedding"]
        assert np.stack(features["embedding"]).shape == (slide.n_tiles, 384)
    assert first.executed.count("FETCH_WEIGHTS") == 1
    assert first.executed.count("ENCODE") == 2


def test_every_file_and_column_of_the_release_is_written(first):
    on_request = ("export/", "check/", "benchmark/applied_", "cohort/pathways", *POOLED_OTHERWISE)
    assert lost_outputs(first.results, but=on_request) == []


def test_the_planted_signals_are_found_and_the_noise_is_not(first):
    scores = first.table("benchmark/scores").query("role == 'primary' and split == 'patient'").set_index("target")
    assert set(scores[["features", "pooling", "model", "split", "n"]].itertuples(index=False, name=None)) == {
        ("dinov2_small", "mean", "ridge", "patient", 24)
    }
    assert (scores.loc[["composition", "hospital"], "p_holm"] <= 0.05).all()
    # Noise has a p under 0.05 for one seed in twenty, and beats every permutation for one in two hundred.
    assert not scores.loc["noise", "p_at_floor"]
    assert scores["p_holm"].min() == pytest.approx(5 * scores["p"].min())


def test_the_verdicts_are_printed_without_waiting_for_gecko_and_are_the_final_ones(first):
    before = first.log.partition("GECKO:CONCLUDE_GECKO")[0]
    for row in first.table("benchmark/verdicts").itertuples():
        assert f"  {row.target}: {WORDS[row.verdict]} (" in before
    assert first.log.count("Verdicts:") == 1


def test_slides_alone_give_every_control_but_the_clinical_ones_which_are_named(first):
    controls = first.table("benchmark/scores").query("role == 'control' and split == 'patient'")
    assert set(controls["features"]) == {"intercept", "site", "technical", "known", "composition", "cells"}
    assert controls["rho"].notna().all()
    assert "the clinical control" in first.table("benchmark/skipped")["what"].tolist()
    assert first.table("benchmark/verdicts").set_index("target").loc["noise", "verdict"] != "beyond_controls"


def test_prototypes_are_the_encoded_tiles_with_their_rollout(first):
    prototypes = first.table("atlas/dinov2_small/prototypes/prototypes")
    assert set(prototypes["chart"]) == set(first.table("atlas/dinov2_small/concepts")["chart"])
    for row in prototypes.itertuples():
        tiles = first.table(f"features/dinov2_small/{row.slide_id}")
        embeddings = np.stack(tiles["embedding"])
        nearest = tiles.iloc[np.linalg.norm(embeddings - embeddings.mean(axis=0), axis=1).argmin()]
        assert (row.x, row.y, len(row.rollout)) == (nearest["x"], nearest["y"], 256)
        with openslide.OpenSlide(first.results / "simulated" / "slides" / f"{row.slide_id}.tiff") as slide:
            side = round(112 / first.table("slides/status").set_index("slide_id").loc[row.slide_id, "mpp"])
            expected = slide.read_region((row.x, row.y), 0, (side, side)).convert("RGB").resize((224, 224), Image.BOX)
        found = Image.open(first.results / "atlas" / "dinov2_small" / "prototypes" / row.picture)
        assert np.corrcoef(np.ravel(found), np.ravel(expected))[0, 1] > 0.95


def test_the_named_types_follow_the_planted_tumour_and_their_pictures_are_their_tiles(first):
    shares = first.table("tissues/dinov2_small/shares").query("type == 'tumour'").set_index("patient_id")["share"]
    assert shares.corr(pd.read_csv(first.results / "simulated" / "truth.csv", index_col=0)["tumour"]) > 0.5
    tiles = pd.concat(first.table(f"tissues/dinov2_small/{name}") for name in ("gallery", "target_tiles"))
    assert tiles["picture"].notna().all()
    for row in tiles[::8].itertuples():
        with openslide.OpenSlide(first.results / "simulated" / "slides" / f"{row.slide_id}.tiff") as slide:
            expected = (
                slide.read_region((row.x, row.y), 0, (row.side,) * 2).convert("RGB").resize((224, 224), Image.BOX)
            )
        found = Image.open(first.results / "tissues" / "dinov2_small" / row.picture)
        assert np.corrcoef(np.ravel(found), np.ravel(expected))[0, 1] > 0.95


def test_gecko_is_evaluated_on_every_fold_and_enters_the_benchmark_on_the_benchmarks_own(first):
    metrics = first.table("gecko/metrics")
    assert set(metrics["method"]) == {
        "gecko",
        "lead",
        "anchored",
        "abmil",
        "mean",
        "mean_prior",
        "top_k_prior",
        "nearest_example",
    }
    assert metrics.groupby(["method", "embedding", "shots"], dropna=False)["n"].sum().eq(24).all()
    assert metrics.query("method == 'nearest_example'")["auc"].mean() > 0.8
    folds = first.table("cohort/patients").set_index("patient_id")["fold"]
    for fold in range(5):
        saved = load_checkpoint(first.results / "gecko" / "checkpoints" / f"gecko-evaluation_{fold}.safetensors")
        assert saved.patients == list(folds.index[folds != fold])
    assert len(first.table("representations/dinov2_small@gecko/gecko")) == 5 * 24
    assert first.table("benchmark/scores").query("pooling == 'gecko'")["p"].count() == 10


def test_the_report_stands_alone_and_says_simulated(first):
    page = (first.results / "report.html").read_text()
    assert "This cohort is simulated" in page
    sections = dict(re.findall(r'(?s)<h2 id="(\w+)"(.*?)(?=<h2 |$)', page))
    pictures = {name: (own.count("data:image/jpeg"), own.count("data:image/svg")) for name, own in sections.items()}
    forests = first.table("benchmark/strata").query("features == 'dinov2_small' and n >= 5")["target"].nunique()
    curves = (first.table("benchmark/learning_curves")["target"].value_counts() > 1).sum()
    drawn = 15 + forests + curves
    assert [pictures[name] for name in ("slides", "benchmark", "gecko")] == [(24, 0), (0, drawn), (48, 2)]
    assert pictures["atlas"][0] == 2 * len(first.table("atlas/dinov2_small/prototypes/prototypes"))
    assert "uses 20 labels" in page
    assert re.search(r"(?s)Pretrained GECKO with all labels [\w\s]+ the plain average and [\w\s]+ ABMIL", page)
    assert ("Explanations, slide by slide" in page) == first.table("gecko/attention_tests")["passed"].any()
    assert re.search(r"GECKO: training takes about \d+ minute", first.log.partition("TRAIN_GECKO")[0])
    assert "label-free" not in page
    assert not re.search(r'(src|href)="(?!data:|#)', page)
    assert "Apache-2.0" in page
    assert "Apache-2.0" in first.log
    assert json.loads((first.results / "pipeline_info" / "parameters.json").read_text())["permutations"] == 199
    assert {"trace.txt", "timeline.html", "versions.json"} <= {
        file.name for file in (first.results / "pipeline_info").iterdir()
    }


def test_the_folder_for_sharing_names_no_patient_and_no_result_has_a_path(first):
    assert found_in(first.results / "share", first.table("cohort/patients")["patient_id"]) == {}
    assert found_in(first.results, [first.results.parent.parent], but=("pipeline_info/",)) == {}
    assert "data:image/jpeg" not in (first.results / "share/report.html").read_text()


def test_the_report_works_in_a_browser(first):
    check_report(first.results)


def test_a_figures_numbers_and_the_methods_are_this_runs(first):
    drawn = pd.read_csv(first.results / "figures" / "controls-hospital.tsv", sep="\t").set_index(["features", "split"])
    scores = first.table("benchmark/scores").query("target == 'hospital'").set_index(["features", "split"])
    np.testing.assert_allclose(drawn["rho"], scores["rho"][drawn.index])
    assert pd.read_csv(first.results / "figures" / "chance-noise.tsv", sep="\t")["permutations"].sum() == 199
    methods = (first.results / "methods.txt").read_text()
    for fact in ("were simulated", "24 were included", "199 permutations", "Apache-2.0", "5 epochs", "2304.07193"):
        assert fact in methods


def test_a_page_that_is_too_large_loses_photographs_and_no_figure(first, tmp_path, monkeypatch):
    (task,) = task_folders(first, "write_report")
    whole = (first.results / "report.html").read_text()
    monkeypatch.setattr("pyutils.report.page.MAX_BYTES", len(whole) * 0.7)
    folders = {name: sorted(task.glob(f"{name}/*/*")) for name in ("tilings", "measurements")}
    run_report(
        read_record(RunRecord, task / "run.json"),
        read_names(task / "names.json"),
        tables=task / "tables",
        memo=Memo(),
        out=tmp_path,
        **folders,
    )
    smaller = (tmp_path / "report.html").read_text()
    assert len(smaller) <= len(whole) * 0.7
    assert re.search(r"The page has \d+ of 24 pictures", smaller)
    assert smaller.count("data:image/svg") == whole.count("data:image/svg")


def test_the_exports_hold_the_embeddings_and_the_models_predictions(first):
    data = anndata.read_h5ad(first.results / "anndata" / "dinov2_small.h5ad")
    pooled = first.table("representations/dinov2_small/mean")
    assert list(data.obs_names) == list(pooled["patient_id"])
    np.testing.assert_allclose(data.X, np.stack(pooled["embedding"]), rtol=1e-6)
    assert {"site", "fold", "target_hospital"} <= set(data.obs)
    tiles = json.loads((first.results / "qupath" / "dinov2_small" / "SIM-0003-1.geojson").read_text())["features"]
    means = pd.DataFrame(tile["properties"]["measurements"] for tile in tiles).mean()
    fitted = first.table("benchmark/fitted").query("features == 'dinov2_small'")
    fitted = fitted.set_index(["patient_id", "target"])["predicted"]
    assert means["predicted composition"] == pytest.approx(fitted["SIM-0003", "composition"], abs=1e-3)
    assert means.filter(regex="attention|resemblance").item() == pytest.approx(1, abs=1e-3)
    shares = first.table("tissues/dinov2_small/shares").query("patient_id == 'SIM-0003' and tiles > 0")
    assert Counter(tile["properties"]["classification"]["name"] for tile in tiles) == dict(
        shares[["type", "tiles"]].to_numpy()
    )


def test_each_task_is_given_all_of_the_code_that_it_imports_and_no_other(first):
    graph, checked = grimp.build_graph("pyutils", cache_dir=None), set()
    for command in (first.results.parent / "work").glob("*/*/.command.sh"):
        script = re.search(r"\w+\.py", command.read_text())[0]
        direct = set(re.findall(r"from (pyutils\S+) import", (PROJECT / "bin" / script).read_text()))
        needed = direct.union(*(graph.find_upstream_modules(module) for module in direct))
        with zipfile.ZipFile(command.with_name("pyutils.zip")) as bundle:
            names = [name for name in bundle.namelist() if name.endswith(".py") and "__init__" not in name]
        assert {name[:-3].replace("/", ".") for name in names} == needed
        checked.add(script)
    assert "encode_slides.py" in checked


def test_no_task_stages_more_tile_features_than_one_batch_or_the_bags(first):
    batches = [len(list(task.glob("features/*"))) for task in task_folders(first, "reduce_features")]
    assert sum(batches) == 24
    for task in task_folders(first, ".py"):
        staged = [link.resolve() for link in task.rglob("*.parquet") if link.is_symlink()]
        slides = sum(file.is_relative_to(first.results.parent / "work" / "features") for file in staged)
        assert slides < 24 if "/prototypes" in (task / ".command.sh").read_text() else slides <= max(batches)


def test_a_check_forecasts_the_run_and_leaves_its_results_alone(first, launch):
    before = (first.results / "slides" / "status.tsv").stat()
    run = launch("-resume", "--check_only")
    planning = {"PLAN_INPUTS", "CHECK_INPUTS", "PLAN", "PLAN_WITH_WEIGHTS", "RESOLVE_ENCODER", "CHOOSE_PRECISION"}
    assert set(run.executed) == planning | {"SIMULATE", "TILE", "EARLY_STATUS", "FORECAST_RUN", "PUBLISH"}
    assert all(re.search(r"Encoding takes about [\d.]+ (seconds|minutes) on 1 core", own.log) for own in (first, run))
    assert lost_outputs(run.results, only="check/") == []
    tiles, kilobytes, tasks = re.search(r"(?s)usable, (\d+) tiles, ([\d.]+) KB.*Tasks: about (\d+)", run.log).groups()
    assert int(tiles) == first.table("slides/status")["n_tiles"].sum() == run.table("check/status")["n_tiles"].sum()
    stored = sum(file.stat().st_size for file in first.results.glob("features/*/*"))
    assert float(kilobytes) * 1024 == pytest.approx(stored, rel=0.3)
    assert int(tasks) == pytest.approx(len(first.executed), rel=0.1)
    assert (first.results / "slides" / "status.tsv").stat().st_mtime == before.st_mtime


def test_resuming_only_looks_at_the_store_even_after_files_are_touched(first, launch, project):
    for file in (project / "pyutils").rglob("*.py"):
        file.touch()
    assert set(launch("-resume").executed) == OF_THE_STORE
    assert not (first.results / "earlier").exists()


def test_new_statistics_and_report_code_encode_nothing(first, launch, project):
    with (project / "pyutils" / "report" / "page.css").open("a") as file:
        file.write("/* edited */\n")
    run = launch("-resume", "--permutations", "99", "--seed", "3", "--analyses", "benchmark")
    assert "0 encoded, 24 reused" in run.log
    assert not {"SIMULATE", "TILE", "ENCODE", "REDUCE", "POOL"} & set(run.executed)
    assert set(run.table("benchmark/scores")["permutations"].dropna()) == {99}

    back = launch("-resume")
    assert set(back.executed) == OF_THE_STORE | {"REPORT"}
    embeddings_own = back.table("benchmark/scores").query("role == 'primary' and split == 'patient'")
    assert set(embeddings_own["permutations"]) == {199}
    assert "/* edited */" in (back.results / "report.html").read_text()


def test_saved_models_reproduce_their_fit(first, launch):
    run = launch("-resume", "--apply", "results", "--outdir", "applied")
    run.results = run.results.with_name("applied")
    applied, fitted = run.table("benchmark/applied_predictions"), first.table("benchmark/fitted")
    np.testing.assert_allclose(applied["predicted"], fitted["predicted"], rtol=0, atol=1e-10)
    assert (applied["in_training"].all(), "SCORE" in run.executed) == (True, False)
    assert applied["features"].value_counts()[["dinov2_small", "dinov2_small@tumour"]].tolist() == [120, 120]
    for name in ("gecko/scores", "tissues/dinov2_small/shares", "atlas/dinov2_small/patients"):
        pd.testing.assert_frame_equal(run.table(name), first.table(name))
    assert run.table("gecko/metrics").empty
    assert lost_outputs(run.results, only="benchmark/applied_") == []
