"""The walk-through and the notebook, word for word and outside the checkout, on simulated files."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest

import histosignal as hs
from tests.conftest import PROJECT
from tests.fixtures.gdc import gdc_server, write_portal_files
from tests.fixtures.notebook import run_notebook, write_notebook_files

pytestmark = [pytest.mark.pipeline, pytest.mark.slow, pytest.mark.ci]

PATIENTS, SECOND = 40, 20


@pytest.fixture(scope="module")
def walked(tmp_path_factory):
    folder, store = tmp_path_factory.mktemp("brca"), tmp_path_factory.mktemp("gdc")
    write_portal_files(folder, store, patients=PATIENTS)
    slide = min(store.glob("*/*.svs"))
    (folder / "second").mkdir()
    write_portal_files(folder / "second", store, patients=SECOND, first=PATIENTS)
    commands = "".join(re.findall(r"(?s)```bash\n(.*?)```", (PROJECT / "docs/walkthrough.md").read_text()))
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "NXF_ANSI_LOG": "false"}
    with gdc_server(store) as server:
        (folder / "nextflow.config").write_text(f"params.gdc_url = '{server.url}'\n")
        done = subprocess.run(
            ["bash", "-e", "-c", commands], cwd=folder, env=environment, capture_output=True, text=True
        )
    shutil.copy(slide, folder)
    assert done.returncode == 0, done.stdout + done.stderr
    return folder


def test_the_walk_through_reaches_a_report_with_every_patient_and_programme(walked):
    results = hs.load_results(walked / "results")
    assert (
        results.table("cohort/patients")[["included", "has_expression", "has_clinical"]].sum().tolist()
        == [PATIENTS] * 3
    )
    assert (len(results.verdicts), results.embeddings().shape) == (4, (PATIENTS, 384))
    plot = results.plot(results.plots[0])
    assert ("<svg" in plot._repr_svg_(), len(plot.numbers) > 0) == (True, True)
    assert "Methods" in (walked / "results/report.html").read_text()


def test_the_walk_through_leads_to_the_planted_verdict_and_its_carriers(walked):
    results = hs.load_results(walked / "results")
    assert results.verdicts.loc["proliferation", "verdict"] == "not_beyond_composition"
    assert "beyond_controls" not in set(results.verdicts["verdict"])
    carriers = results.table("benchmark/carriers").query("target == 'proliferation'")
    assert carriers.loc[carriers["share"].idxmax(), "family"] in ("composition", "cells")
    assert results.table("tissues/dinov2_small/carriers").query("target == 'proliferation'")["carries"].any()
    assert "The slides predict proliferation" in re.sub(r"<[^>]*>", "", results.report.html)


def test_the_walk_through_ends_with_a_second_cohort_in_which_the_planted_model_holds(walked):
    first, second = (hs.load_results(walked / name).verdicts for name in ("results", "results_second"))
    assert (second["training_verdict"].to_dict(), set(second["n"])) == (first["verdict"].to_dict(), {SECOND})
    assert second.index[second["predicted"]].tolist() == ["proliferation"]


def test_the_notebooks_numbers_are_the_pipelines(walked, tmp_path, real_model):
    real_model("dinov2_small")
    slide = min(walked.glob("*.svs"))
    shutil.copy(slide, tmp_path / "slide.svs")
    write_notebook_files(tmp_path)
    assert Path(run_notebook(sys.executable, tmp_path)).is_relative_to(PROJECT)
    features = pd.read_parquet(walked / f"results/features/dinov2_small/{slide.stem}.parquet")
    np.testing.assert_allclose(anndata.read_h5ad(tmp_path / "tiles.h5ad").X, np.stack(features["embedding"]), atol=1e-5)

    ours = hs.load_results(tmp_path / "notebook")
    assert (ours.verdicts["verdict"] == "beyond_controls").to_dict() == {"composition": False, "morphology": True}
    first = ours.table("benchmark/carriers").sort_values("share").groupby("target")["carrier"].last()
    assert first.to_dict() == {"composition": "composition_tumour", "morphology": "none of these"}
