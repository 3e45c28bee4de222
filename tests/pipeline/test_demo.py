"""The demo, in the folder where `make demo` runs it, so that after that command nothing is computed again."""

import subprocess
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from pyutils.simulate.cohort import simulate_cohort
from tests.conftest import PROJECT
from tests.fixtures.browser import check_report
from tests.fixtures.nextflow import nextflow

pytestmark = [pytest.mark.pipeline, pytest.mark.simulation]

PLANTED = {
    "morphology": "beyond_controls",
    "composition": "not_beyond_composition",
    "grade": "not_beyond_known",
    "hospital": "confounded",
    "noise": "no_signal",
}


def check_attention(results):
    """The label is planted in the tumour, so that is where the top tiles must be."""
    mpp, shares = pd.read_parquet(results / "slides/status.parquet").set_index("slide_id")["mpp"], {}
    for table in ("top_tiles", "attention"):
        tiles = pd.read_parquet(results / f"gecko/{table}.parquet").explode(["x", "y"])
        for slide, own in tiles.groupby("slide_id"):
            # The mask is at 4 µm/px, and a tile is 112 µm wide.
            mask = np.asarray(Image.open(results / f"simulated/tumour/{slide}.png"))
            corners = (own[["x", "y"]].to_numpy(float) * mpp[slide] / 4).round().astype(int)
            shares.setdefault(table, []).extend(mask[y : y + 28, x : x + 28].mean() > 0.5 for x, y in corners)
    print({table: np.mean(own) for table, own in shares.items()})
    assert np.mean(shares["top_tiles"]) >= 0.8 > np.mean(shares["attention"])


def test_the_demo_finds_what_was_planted_and_its_report_works_in_a_browser():
    subprocess.run(["make", "demo"], cwd=PROJECT, check=True)
    verdicts = pd.read_parquet(PROJECT / "results/benchmark/verdicts.parquet").set_index("target")["verdict"]
    assert verdicts.to_dict() == PLANTED
    carriers = pd.read_parquet(PROJECT / "results/benchmark/carriers.parquet").sort_values("share")
    families = carriers.groupby("target")["family"].last().replace({"cells": "composition"})
    assert families.to_dict() == {
        "morphology": "unexplained",
        "composition": "composition",
        "grade": "known",
        "hospital": "site",
    }
    by_type = pd.read_parquet(PROJECT / "results/tissues/dinov2_small/carriers.parquet").sort_values("share")
    assert by_type.groupby("target")["part"].last().to_dict() == {
        "morphology": "appearance",
        "composition": "amount",
        "grade": "appearance",
        "hospital": "site",
    }
    assert set(by_type.groupby("target").tail(1).query("part == 'appearance'")["type"]) == {"tumour"}
    summary = pd.read_parquet(PROJECT / "results/gecko/summary.parquet")
    assert summary.query("method == 'gecko' and shots == 0")["auc"].item() > 0.8
    check_report(PROJECT / "results")
    check_attention(PROJECT / "results")


def verdicts_of_another_cohort(folder, seed):
    """From pixels, as the demo, but with 6 tiles a slide where it has 20. That takes a third of the time."""
    simulate_cohort(folder, patients=100, tiles=6, seed=seed)
    options = ["--input", "samplesheet.csv", "--expression", "expression.csv", "--clinical", "clinical.csv"]
    options += ["--programmes", "programmes.gmt", "--encoders", "dinov2_small", "--analyses", "benchmark"]
    run = nextflow(folder, *options, "--seed", str(seed), "--slide_batches", "1", "--tile_maps", "false").succeeded()
    return run.table("benchmark/verdicts").set_index("target")["verdict"].to_dict()


def test_each_verdict_is_right_for_at_least_9_of_10_seeds(tmp_path):
    wrong = Counter()
    for seed in range(10):
        print(seed, found := verdicts_of_another_cohort(tmp_path / str(seed), seed), flush=True)
        wrong.update(target for target, verdict in PLANTED.items() if found[target] != verdict)
    assert max(wrong.values(), default=0) <= 1


def test_with_the_true_composition_and_cells_only_morphology_is_beyond_them(tmp_path):
    reused = PROJECT / "results"
    covariates = reused / "simulated" / "covariates.csv"
    options = ["-profile", "demo", "--analyses", "benchmark", "--covariates", covariates, "--reuse", reused]
    verdicts = nextflow(tmp_path, *options).succeeded().table("benchmark/verdicts")
    assert list(verdicts.query("verdict == 'beyond_controls'")["target"]) == ["morphology"]
