"""GECKO's text path with real SigLIP weights, on real H&E fields and with no labels."""

import json

import pandas as pd
import pytest
from scipy.stats import spearmanr

from tests.fixtures.nextflow import nextflow

pytestmark = [pytest.mark.pipeline, pytest.mark.slow]

# Written before any was tried. All of them count, and none is to be reworded for its result.
CONCEPTS = {
    "cellular": {
        "crowded nuclei": "a microscope image of tissue crowded with cell nuclei.",
        "sheets of cells": "sheets of closely packed cells.",
        "purple dots": "hundreds of purple dots close together.",
        "hypercellular": "hypercellular tissue stained with haematoxylin and eosin.",
    },
    "sparse": {
        "<b>pink</b> stroma": "a microscope image of tissue with hardly any cell nuclei.",
        "fibres": "pale fibres with a few scattered cells.",
        "empty spaces": "large empty white spaces and thin pink lines.",
        "hypocellular": "hypocellular tissue stained with haematoxylin and eosin.",
    },
}


@pytest.fixture(scope="module")
def fields(public_data):
    """The number of nuclei that people outlined in each field of CoNSeP."""
    return pd.read_csv(public_data / "labelled" / "consep" / "fields.csv", index_col="field")["nuclei"]


@pytest.fixture(scope="module")
def run(tmp_path_factory, public_data, real_model, fields):
    real_model("siglip"), real_model("dinov2_small")
    folder = tmp_path_factory.mktemp("text")
    rows = [(name, name, next(public_data.glob(f"labelled/consep/{name}.*")), 0.25) for name in fields.index]
    pd.DataFrame(rows, columns=["slide_id", "patient_id", "slide", "mpp"]).to_csv(folder / "sheet.csv", index=False)
    (folder / "concepts.json").write_text(json.dumps(CONCEPTS))
    options = ["--encoders", "siglip,dinov2_small", "--gecko_encoder", "dinov2_small", "--slide_batches", "1"]
    options += ["--min_tissue", "0", "--gecko_top_k", "2", "--gecko_width", "32"]
    return nextflow(folder, "--input", "sheet.csv", "--concepts", "concepts.json", *options).succeeded()


def test_all_wordings_together_follow_the_nuclei_that_people_counted(run, fields):
    values = run.table("gecko/slide_concepts").pivot(index="patient_id", columns="concept", values="value")
    scores = run.table("gecko/scores").query("`class` == 'cellular'")
    scores = scores.pivot(index="patient_id", columns="method", values="score")
    found = {
        name: spearmanr(own, fields[own.index], alternative="greater")
        for name, own in [*values.items(), *scores.items()]
    }
    print(len(values), {name: (round(rho, 2), round(p, 5)) for name, (rho, p) in found.items()})
    assert set(scores) == {"gecko", "anchored", "mean_prior", "top_k_prior", "mi_zero", "conceppath_zero"}
    assert found["mean_prior"].pvalue < 0.05


def test_with_no_labels_one_model_is_trained_and_every_slide_explained(run):
    slides = set(run.table("slides/status").query("status == 'ok'")["slide_id"])
    assert (run.executed.count("TRAIN_GECKO"), len(run.table("gecko/metrics")), len(slides) > 20) == (1, 0, True)
    for folder in ("attention", "top_tiles"):
        assert {path.stem for path in (run.results / "gecko" / folder).iterdir()} == slides
    page = (run.results / "report.html").read_text()
    assert "pretraining is label-free" in page
    assert "the attention of anchored attention, which is untested" in page
    assert "&lt;b&gt;pink" in page
    assert "<b>" not in page
    assert "The atlas was skipped: it needs 60 patients" in page
