"""Real pixels to real RNA. The regions of her2st stand in for patients, so this is no evidence about biology."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from pyutils.atlas.model import load_atlas
from pyutils.pooling.patients import read_representation
from tests.fixtures.browser import check_figures
from tests.fixtures.nextflow import nextflow, put_back, stopped
from tests.fixtures.thinning import draws_with_genes

pytestmark = [pytest.mark.pipeline, pytest.mark.slow, pytest.mark.ci]

# The released scores.
EMBEDDING = {"her2": 0.79, "stroma": 0.79, "plasma_cell": 0.76}


@pytest.fixture(scope="module")
def launch(tmp_path_factory, public_data, real_model):
    real_model("dinov2_small")
    folder, data = tmp_path_factory.mktemp("her2st"), public_data / "her2st"
    options = ["--expression", data / "region_counts.tsv.gz", "--programmes", data / "programmes.gmt"]

    def run(*more, sheet=data / "samplesheet.csv", folder=folder):
        return nextflow(folder, "--input", sheet, *options, "--encoders", "dinov2_small", *more)

    return run


@pytest.fixture(scope="module")
def run(launch):
    return launch("--tile_mpp", "0.688").succeeded()


def test_a_check_refuses_the_samplesheets_scale_without_opening_a_slide(launch, tmp_path):
    check = launch("--check_only", folder=tmp_path)
    assert "126 of 126 slides are too coarse" in stopped(check)[0]
    assert "TILE" not in check.executed


def test_the_embedding_predicts_the_programmes_as_it_did(run):
    scores = run.table("benchmark/scores").query("role == 'primary' and split == 'patient'").set_index("target")
    assert scores["rho"].to_dict() == pytest.approx(EMBEDDING, abs=0.02)
    assert run.table("slides/status")["n_tiles"].sum() == 502
    assert "nearly identical" not in run.log
    check_figures(run.results)


def test_depth_is_reported_is_the_strongest_control_and_explains_most_of_the_atlas(run, public_data):
    counts = pd.read_csv(public_data / "her2st" / "region_counts.tsv.gz", sep="\t", index_col=0)
    quality = run.table("cohort/rna_quality").set_index("sample_id")
    assert quality["depth"].to_dict() == counts.sum(axis=int(quality.index[0] in counts.index)).to_dict()
    her2 = run.table("benchmark/verdicts").set_index("target").loc["her2"]
    assert (her2["strongest_control"], her2["rho_control"] > EMBEDDING["her2"]) == ("depth", True)
    assert her2["verdict"] != "beyond_controls"
    union = run.table("atlas/dinov2_small/discovery").set_index("test").loc["union"]
    assert union["discovered"] < union["genes"] / 5
    page = (run.results / "report.html").read_text()
    assert f"{union['discovered']:,.0f} of 5,000 genes follow it within hospitals and given sequencing depth" in page
    assert "Programme scores follow" in page


def test_these_embeddings_discover_nothing_in_counts_that_are_only_thinned(run, public_data):
    counts = pd.read_csv(public_data / "her2st" / "region_counts.tsv.gz", sep="\t", index_col=0)
    atlas = load_atlas(run.results / "atlas" / "dinov2_small" / "atlas.parquet")[0]
    placed = atlas.place(read_representation(run.results / "representations/dinov2_small/mean.parquet")[0])
    counts = (counts if placed.index[0] in counts.index else counts.T).loc[placed.index]
    sites = pd.factorize(run.table("cohort/patients").set_index("patient_id")["site"][placed.index])[0]
    pooled, reads = (counts.sum(axis=axis).to_numpy(int) for axis in (0, 1))
    plain, adjusted = draws_with_genes(atlas, placed, pooled, reads, sites, draws=20, genes=5000)
    assert (plain, adjusted <= 1) == (20, True)


def test_a_rescanned_region_under_another_patient_is_encoded_alone_and_warned_of(run, launch, public_data, tmp_path):
    sheet = pd.read_csv(public_data / "her2st" / "samplesheet.csv")
    sheet["slide"] = [public_data / "her2st" / name for name in sheet["slide"]]
    # Shifted by two pixels, a little darker, and compressed again.
    pixels = np.pad(np.asarray(Image.open(sheet["slide"][0]))[2:, 2:], ((0, 2), (0, 2), (0, 0)), "edge")
    Image.fromarray((0.98 * pixels).astype(np.uint8)).save(tmp_path / "again.jpg", quality=90)
    again = sheet[:1].assign(slide_id="again", patient_id="other", slide=tmp_path / "again.jpg")
    pd.concat([sheet, again]).to_csv(tmp_path / "sheet.csv", index=False)
    with put_back(run.results.parent):
        more = launch("--tile_mpp", "0.688", "--analyses", "none", "-resume", sheet=tmp_path / "sheet.csv").succeeded()
        page = (more.results / "report.html").read_text()
    assert (more.encoded, more.executed.count("TILE")) == ([1], 1)
    pair = f"{sheet['slide_id'][0]} (patient {sheet['patient_id'][0]}) and again (patient other)"
    assert pair in more.log
    assert pair in page
