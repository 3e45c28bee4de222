"""What is encoded again, counted by the workers. Each test starts from its own copy of one run's results."""

import json
import os
import shutil
from functools import partial
from http.server import SimpleHTTPRequestHandler

import pandas as pd
import pytest

from pyutils.tables.features import FEATURES
from pyutils.task.files import sha256
from tests.fixtures.nextflow import copy_of_the_pipeline, nextflow
from tests.fixtures.servers import serving
from tests.fixtures.slides import section, write_slide
from tests.fixtures.stores import contents

pytestmark = [pytest.mark.pipeline, pytest.mark.slow, pytest.mark.ci]


@pytest.fixture(scope="module")
def run_in(real_model):
    weights = real_model("timm:timm/resnet18.a1_in1k")[1]

    def run(folder, slides, encoders, *arguments, patient="p", root="", **options):
        rows = [f"{name},{patient}{name},{name}.tif\n" for name in slides]
        (folder / "sheet.csv").write_text("slide_id,patient_id,slide\n" + "".join(rows))
        named = ",".join(f"{name}=timm:{weights}" for name in encoders)
        given = ["--input", f"{root}sheet.csv", "--encoders", named, "--analyses", "none", "--slide_batches", "1"]
        return nextflow(folder, *given, *arguments, **options).succeeded()

    return run


@pytest.fixture(scope="module")
def first(tmp_path_factory, run_in):
    """Slides a, b and c, encoded by `one` in a recipe that is not the default. Its work folder is gone."""
    folder = tmp_path_factory.mktemp("first")
    for seed, (name, tiles) in enumerate({"a": 1, "b": 4, "c": 9, "d": 4}.items()):
        write_slide(folder / f"{name}.tif", section(tiles, seed=seed), codec="zlib")
    options = ["--resampling", "area", "--precision", "bfloat16", "--publish_dir_mode", "symlink"]
    assert run_in(folder, "abc", ["one"], *options).encoded == [3]
    shutil.rmtree(folder / "work")
    return folder


@pytest.fixture
def folder(first, tmp_path):
    return shutil.copytree(first, tmp_path / "run", symlinks=True, ignore=shutil.ignore_patterns(".nextflow*"))


@pytest.fixture
def launch(folder, run_in):
    return partial(run_in, folder)


def test_only_a_new_slide_a_damaged_file_and_a_new_encoder_are_encoded_and_in_the_stored_recipe(launch, folder):
    whole = (damaged := folder / "results/features/one/c.parquet").read_bytes()
    damaged.write_bytes(whole[:5000] + bytes(100) + whole[5100:])
    stamp = (folder / "results/features/one/a.parquet").stat()
    run = launch("abcd", ["one", "two"], "--max_dropped_tiles", "0.2", patient="q")
    assert "Features of one: 2 encoded, 2 reused" in run.log
    assert "Features of two: 4 encoded, 0 reused" in run.log
    assert run.table("representations/one/mean")["patient_id"].tolist() == ["qa", "qb", "qc", "qd"]
    assert ((folder / "results/features/one/a.parquet").stat().st_ino, damaged.read_bytes()) == (stamp.st_ino, whole)
    recipe = FEATURES.provenance(run.results / "features/one/d.parquet")["recipe"]
    assert (recipe["resampling"], recipe["precision"]) == ("area", "bfloat16")
    recorded = json.loads((run.results / "pipeline_info" / "inputs.json").read_text())["slides"]
    assert {row["slide_id"]: row["sha256"] for row in recorded} == {n: sha256(folder / f"{n}.tif") for n in "abcd"}


def test_a_sample_of_tiles_is_stored_beside_the_whole_features_and_counts_as_reused(launch, folder):
    before = contents(folder / "results/features")
    run = launch("abc", ["one"], "--max_tiles", "2")
    assert contents(folder / "results/features").items() > before.items()
    assert "0 slides, 0 tiles" in run.log
    assert "Features of one: 0 encoded, 3 reused, in features/one." in run.log
    files = run.table("slides/steps")["file"].dropna()
    assert [len(pd.read_parquet(run.results / file)) for file in files] == [1, 2, 2]


def test_a_copied_features_folder_gives_its_recipe_and_serves_slides_at_a_uri(launch, folder):
    (folder / "copy").mkdir()
    (folder / "results/features").rename(folder / "copy/features")
    shutil.rmtree(folder / "results")
    with serving(partial(SimpleHTTPRequestHandler, directory=folder)) as address:
        run = launch("abc", ["one"], "--reuse", "copy", root=f"{address}/")
    assert ("ENCODE" in run.executed, run.table("slides/status")["n_tiles"].tolist()) == (False, [1, 4, 9])
    assert contents(run.results / "features") == contents(folder / "copy/features")


def test_on_resuming_a_refactoring_encodes_nothing_and_a_slide_that_kept_its_size_and_time_is_seen_to_change(
    launch, folder
):
    project = copy_of_the_pipeline(folder / "pipeline")
    before = launch("abc", ["one"], project=project).table("representations/one/mean")
    for source in ("encoders/encoding.py", "encoders/networks.py"):
        (project / "pyutils" / source).write_text((project / "pyutils" / source).read_text() + "# A comment.\n")
    stamp = (slide := folder / "b.tif").stat()
    write_slide(slide, section(4, seed=1) // 4 * 4, codec="zlib")
    assert slide.stat().st_size < stamp.st_size
    os.truncate(slide, stamp.st_size)
    os.utime(slide, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    run = launch("abc", ["one"], "-resume", project=project)
    assert run.encoded == [1]
    after = run.table("representations/one/mean")
    same = [(old == new).all() for old, new in zip(before["embedding"], after["embedding"], strict=True)]
    assert same == [True, False, True]


def test_the_gpu_profile_stops_where_no_gpu_works(folder, real_model):
    real_model("dinov2_small")
    options = ["-profile", "gpu", "--input", "sheet.csv", "--encoders", "dinov2_small"]
    before = contents(folder / "results")
    run = nextflow(folder, *options, env={"CUDA_VISIBLE_DEVICES": "99"})
    assert (run.status, "The GPU cannot be used" in run.log, run.encoded) == (1, True, [])
    assert contents(folder / "results") == before
