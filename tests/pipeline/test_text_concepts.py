"""GECKO's text path with real SigLIP weights, on real H&E fields and with no labels."""

import pandas as pd
import pytest
from scipy.stats import spearmanr

from tests.fixtures.nextflow import nextflow

pytestmark = [pytest.mark.pipeline, pytest.mark.slow]

CONCEPTS = """{
  "cellular": {"dense nuclei": "many small dark round cells packed tightly together."},
  "sparse": {"<b>pink</b> stroma": "smooth pink fibrous tissue; very few nuclei."}
}"""


@pytest.fixture(scope="module")
def run(tmp_path_factory, public_data, real_model):
    real_model("siglip"), real_model("dinov2_small")
    folder = tmp_path_factory.mktemp("text")
    rows = [(path.stem, path.stem[:12], path, 0.25) for path in (public_data / "tiles").glob("*.jpg")]
    pd.DataFrame(rows, columns=["slide_id", "patient_id", "slide", "mpp"]).to_csv(folder / "sheet.csv", index=False)
    (folder / "concepts.json").write_text(CONCEPTS)
    options = ["--encoders", "siglip,dinov2_small", "--gecko_encoder", "dinov2_small", "--slide_batches", "1"]
    options += ["--max_tiles", "2", "--min_tissue", "0", "--gecko_top_k", "2", "--gecko_width", "32"]
    options += ["--sections", "both"]
    return nextflow(folder, "--input", "sheet.csv", "--concepts", "concepts.json", *options).succeeded()


def test_a_concept_of_dense_nuclei_follows_the_measured_density(run):
    density = run.table("cohort/controls").query("name == 'cells_per_mm2'").set_index("patient_id")["value"]
    concept = run.table("gecko/slide_concepts").query("concept == 'dense nuclei'").set_index("patient_id")["value"]
    scores = (
        run.table("gecko/scores")
        .query("`class` == 'cellular'")
        .pivot(index="patient_id", columns="method", values="score")
    )
    found = {name: spearmanr(own, density[own.index]) for name, own in [("concept", concept), *scores.items()]}
    print(len(concept), {name: (round(rho, 2), round(p, 5)) for name, (rho, p) in found.items()})
    assert set(scores) == {"gecko", "mean_prior", "top_k_prior", "mi_zero", "conceppath_zero"}
    assert found["concept"].statistic > 0
    assert found["concept"].pvalue < 0.05


def test_with_no_labels_one_model_is_trained_and_every_slide_explained(run):
    slides = set(run.table("slides/status").query("status == 'ok'")["slide_id"])
    assert (run.executed.count("TRAIN_GECKO"), len(run.table("gecko/metrics")), len(slides)) == (1, 0, 44)
    for folder in ("attention", "top_tiles"):
        assert {path.stem for path in (run.results / "gecko" / folder).iterdir()} == slides
    page = (run.results / "report.html").read_text()
    assert "pretraining is label-free" in page
    assert "&lt;b&gt;pink" in page
    assert "<b>" not in page
    assert "The atlas was skipped: it needs 60 patients" in page
