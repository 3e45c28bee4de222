"""Simulated features with every kind of degenerate input, and detections in place of pixels."""

import json

import numpy as np
import pandas as pd
import pytest

from tests.fixtures.browser import check_figures
from tests.fixtures.nextflow import nextflow, stopped

pytestmark = [pytest.mark.pipeline, pytest.mark.slow, pytest.mark.ci]

IDS = [f"p{number:02d}" for number in range(80)]
OPTIONS = ["--input", "sheet.csv", "--clinical", "clinical.csv", "--targets", "score,rare", "--permutations", "99"]
OPTIONS += ["--covariates", "covariates.csv", "--atlas_site_adjusted", "--bootstraps", "20", "--tile_maps", "false"]


@pytest.fixture
def folder(tmp_path_factory):
    """The features show the share of tumour cells, and the score follows it."""
    folder, rng = tmp_path_factory.mktemp("degenerate"), np.random.default_rng(0)
    shares, (profile, direction) = rng.uniform(0.1, 0.9, 80), rng.normal(size=(2, 64))
    for name, share in zip(IDS, shares, strict=True):
        np.save(
            folder / f"{name}.npy", (2 * profile + 2 * share * direction + rng.normal(size=(9, 64))) * (name != "p01")
        )
        cells = [{"centroid": list(rng.uniform(0, 800, 2)), "type": int(rng.random() < share)} for _ in range(200)]
        (folder / f"{name}.json").write_text(json.dumps({"type_map": {0: "Other", 1: "Tumour"}, "cells": cells}))
    index = pd.Index(IDS, name="patient_id")
    files = {"features": index + ".npy", "detections": index + ".json", "site": np.resize(["A", "B"], 80)}
    pd.DataFrame({"slide_id": IDS, "encoder": "made", "mpp": 0.25, **files}, index).to_csv(folder / "sheet.csv")
    score = np.where(index == "p05", 999, shares + rng.normal(0, 0.1, 80))
    pd.DataFrame({"score": score, "rare": ["yes"] + ["no"] * 79}, index).to_csv(folder / "clinical.csv")
    pd.DataFrame({"composition_tumour": 0.5, "cells_count": 100}, index).to_csv(folder / "covariates.csv")
    return folder


def test_degenerate_inputs_are_left_out_with_their_reasons_and_detections_are_the_control(folder):
    run = nextflow(folder, *OPTIONS).succeeded()
    assert "every value is 0" in run.table("slides/status").set_index("slide_id").loc["p01", "reason"]
    left_out = set(run.table("cohort/exclusions")["id"])
    assert {"p05", "rare", "composition_tumour", "cells_count"} <= left_out
    scores = run.table("benchmark/scores").set_index("features")
    assert (scores.loc[["made", "cells"], "rho"] > 0.8).all()
    (verdict,) = run.table("benchmark/verdicts").itertuples()
    assert verdict.verdict == "not_beyond_composition"
    assert verdict.strongest_control == "cells"
    assert set(run.table("cohort/controls").query("family == 'cells'")["source"]) == {"the samplesheet's detections"}
    assert "999 of p05" in run.log
    assert "999 of p05" in (run.results / "report.html").read_text()
    check_figures(run.results)


def test_a_second_encoder_under_the_same_name_stops_the_run(folder):
    for name in IDS[50:]:
        np.save(folder / f"{name}.npy", np.load(folder / f"{name}.npy")[:, ::-1])
    (problem,) = stopped(nextflow(folder, *OPTIONS))
    assert problem.startswith("The features of 30 of 79 slides under the name 'made' are unlike the rest")
