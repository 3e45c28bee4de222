"""A second run into one results folder. Each test starts from its own copy of the first run's."""

import os
import shutil
import signal
import time

import numpy as np
import pandas as pd
import pytest

from tests.fixtures.made import write_cohort
from tests.fixtures.nextflow import finish, nextflow, start, stopped
from tests.fixtures.released import RELEASE, RELEASED, RELEASES
from tests.fixtures.stores import contents, task_results

pytestmark = [pytest.mark.pipeline, pytest.mark.slow, pytest.mark.ci]

USERS = ("notes.txt", "benchmark/mine.parquet", "figures/mine.svg", "slides/overlays/mine.jpg", "atlas/made/mine.tsv")
SECOND = ("--input", "b.csv", "--analyses", "none")


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    write_cohort(folder, "a"), write_cohort(folder, "b")
    options = ["--clinical", "a.csv", "--targets", "age", "--permutations", "19", "--atlas_min_chart", "3"]
    nextflow(folder, "--input", "a.csv", *options).succeeded()
    return folder


@pytest.fixture
def folder(first, tmp_path):
    return shutil.copytree(first, tmp_path / "run", ignore=shutil.ignore_patterns(".nextflow*", "work"))


def add_users_files(results):
    task_results(results, dict.fromkeys(USERS, "mine"))
    return stamps(results)


def stamps(results):
    return {name: (results / name).stat().st_ctime_ns for name in USERS}


def results_in(folder):
    return {name: data for name, data in contents(folder).items() if not name.startswith(("features/", *USERS))}


def wait_for(text, head, folder):
    while text not in (folder / "console.log").read_text():
        assert head.poll() is None, finish(head, folder).log
        time.sleep(0.05)


def test_a_run_at_the_same_time_is_refused_a_killed_one_changes_nothing_and_the_next_moves_the_first_aside(folder):
    results = folder / "results"
    before, users = results_in(results), add_users_files(results)
    (results / "qupath").symlink_to(elsewhere := folder / "elsewhere")
    elsewhere.mkdir()
    head = start(folder, *SECOND, start_new_session=True)
    wait_for("REPORT", head, folder)
    os.killpg(head.pid, signal.SIGSTOP)
    (problem,) = stopped(nextflow(elsewhere, "--input", folder / "a.csv", "--outdir", results))
    assert "another run is writing" in problem
    os.killpg(head.pid, signal.SIGKILL)
    finish(head, folder)
    assert results_in(results) == before

    second = nextflow(folder, *SECOND).succeeded()
    (aside,) = (results / "earlier").iterdir()
    assert (contents(aside), f"The earlier results are now in {aside}" in second.log) == (before, True)
    left = {name for name in results_in(results) if name.startswith(("benchmark/", "atlas/", "figures/"))}
    assert left == {f"figures/flow-{who}.{kind}" for who in ("patients", "slides") for kind in ("svg", "tsv")}
    assert second.table("cohort/patients")["patient_id"][0] == "b0"
    assert (stamps(results), (results / "qupath").is_symlink()) == (users, True)
    assert len(list(results.glob("features/made/*"))) == 48


def test_a_run_that_is_refused_or_stops_at_its_slides_leaves_every_result_and_the_trace(folder):
    before = results_in(folder / "results")
    assert "pipeline_info/trace.txt" in before
    stopped(nextflow(folder, *SECOND, "--folds", "x"))
    np.save(folder / "b7.npy", np.load(folder / "b3.npy").astype(np.float32))
    (problem,) = stopped(nextflow(folder, *SECOND))
    assert problem.startswith("Slides b3 (patient b3) and b7 (patient b7) have the same content")
    after = results_in(folder / "results")
    assert after.pop("pipeline_info/stopped/slides/status.tsv")
    assert {name: data for name, data in after.items() if "/stopped/" not in name} == before


def test_the_users_files_in_the_outdir_are_never_overwritten_and_neither_are_features_that_are_the_input(
    first, tmp_path
):
    shutil.copytree(first / "results/features", tmp_path / "features")
    task_results(tmp_path, {"methods.txt": "mine", "cohort/patients.tsv": "patient_id\tage\na0\t50\na1\t60\n"})
    before = contents(tmp_path)
    options = ["--input", "features/made", "--outdir", ".", "--analyses", "none"]
    (problem,) = stopped(nextflow(tmp_path, *options, "--clinical", "cohort/patients.tsv"))
    assert "cohort/patients.tsv, methods.txt" in problem
    assert contents(tmp_path).items() > before.items()
    for name in ("methods.txt", "cohort"):
        (tmp_path / name).rename(tmp_path / f"my_{name}")
    nextflow(tmp_path, *options).succeeded()
    assert contents(tmp_path / "features") == contents(first / "results/features")


def test_an_outdir_that_cannot_be_written_to_is_named(tmp_path):
    (problem,) = stopped(nextflow(tmp_path, "-profile", "test", "--outdir", "/proc/results"))
    assert problem.startswith("--outdir: '/proc/results' cannot be written to")


def test_an_imported_file_that_changes_and_keeps_its_size_and_time_gives_its_new_values(folder):
    nextflow(folder, *SECOND).succeeded()
    stamp, values = (file := folder / "b0.npy").stat(), np.load(folder / "b0.npy") + 0.5
    np.save(file, values)
    os.utime(file, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    run = nextflow(folder, *SECOND, "-resume").succeeded()
    np.testing.assert_allclose(run.table("representations/made/mean")["embedding"][0], values.mean(axis=0), atol=1e-5)


def test_saved_models_refuse_another_encoders_features_of_the_same_name_and_width(folder):
    write_cohort(folder, "c", encoder_seed=1)
    (problem,) = stopped(nextflow(folder, "--input", "c.csv", "--apply", "results", "--outdir", "applied"))
    assert "seem to be another encoder's" in problem
    assert not (folder / "applied/benchmark").exists()


@pytest.mark.parametrize("release", RELEASES)
def test_a_releases_features_are_reused_and_its_models_atlas_and_checkpoint_apply(tmp_path, real_model, release):
    real_model("dinov2_small")
    stored, results = RELEASED / release / "results", tmp_path / "results"
    shutil.copytree(stored / "features", results / "features")
    features = {file: file.stat().st_ino for file in results.glob("features/*/*")}
    run = nextflow(tmp_path, "--input", RELEASE / "samplesheet.csv", "--apply", stored).succeeded()
    assert "0 encoded, 2 reused" in run.log
    assert {file: file.stat().st_ino for file in results.glob("features/*/*")} == features
    for ours, theirs, keys, value in (
        ("benchmark/applied_predictions", "benchmark/fitted", ["patient_id", "target"], "predicted"),
        ("atlas/dinov2_small/patients", "atlas/dinov2_small/patients", ["patient_id", "chart"], "pc1"),
        ("gecko/scores", "gecko/scores", ["patient_id", "method", "class"], "score"),
    ):
        now, before = (
            table.set_index(keys)[value] for table in (run.table(ours), pd.read_parquet(stored / f"{theirs}.parquet"))
        )
        assert len(now) >= 2
        np.testing.assert_allclose(now, before[now.index], atol=1e-3)


def test_another_resampling_than_a_saved_models_is_refused_before_a_slide_is_opened(tmp_path, real_model):
    real_model("dinov2_small")
    options = ["--input", RELEASE / "samplesheet.csv", "--apply", RELEASE / "results", "--resampling", "lanczos"]
    (problem,) = stopped(run := nextflow(tmp_path, *options))
    assert ("Leave out --resampling" in problem, "TILE" in run.executed) == (True, False)


def test_the_first_releases_run_with_no_rna_places_a_new_cohort(tmp_path):
    stored = RELEASE / "no_rna"
    run = nextflow(tmp_path, "--input", stored / "features/made", "--apply", stored).succeeded()
    now, before = run.table("atlas/made/patients"), pd.read_parquet(stored / "atlas/made/patients.parquet")[:2]
    pd.testing.assert_frame_equal(now[["patient_id", "chart", "pc1"]], before[["patient_id", "chart", "pc1"]])
