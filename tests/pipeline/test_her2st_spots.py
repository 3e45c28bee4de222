"""Models of her2st's regions on its whole sections, each without the section that is scored."""

import numpy as np
import pandas as pd
import pytest

from pyutils.pooling.patients import read_representation
from pyutils.predict.settings import Scoring
from pyutils.predict.study import read_study
from pyutils.spatial.comparison import compare_slide
from pyutils.spatial.models import refitted_models
from tests.fixtures.browser import check_figures
from tests.fixtures.nextflow import nextflow
from tests.fixtures.rates import assert_rate_at_most

pytestmark = [pytest.mark.pipeline, pytest.mark.simulation]

SECTIONS = ("B4", "C3", "C6")


@pytest.fixture(scope="module")
def run(tmp_path_factory, public_data, real_model):
    real_model("dinov2_small")
    folder, data = tmp_path_factory.mktemp("spots"), public_data / "her2st"
    sheet = pd.read_csv(data / "samplesheet.csv").assign(slide=lambda rows: [data / name for name in rows["slide"]])
    for name in SECTIONS:
        spots = pd.read_csv(data / "sections" / f"{name}_spots.tsv", sep="\t")
        centres = spots.set_index(spots["x"].astype(str) + "x" + spots["y"].astype(str))[["pixel_x", "pixel_y"]]
        counts = pd.read_csv(data / "sections" / f"{name}_counts.tsv.gz", sep="\t", index_col=0)
        centres.set_axis(["x", "y"], axis=1).join(counts, how="inner").to_csv(
            folder / f"{name}.csv", index_label="spot"
        )
        image = public_data / "slides" / "her2st_B4_HE.jpg" if name == "B4" else data / "sections" / f"{name}.jpg"
        row = {"slide_id": name, "patient_id": name, "slide": image, "mpp": 0.688, "site": name, "spots": f"{name}.csv"}
        sheet = pd.concat([sheet, pd.DataFrame([row])])
    sheet.to_csv(folder / "sheet.csv", index=False)
    options = ["--expression", data / "region_counts.tsv.gz", "--programmes", data / "programmes.gmt"]
    options += ["--encoders", "dinov2_small", "--tile_mpp", "0.688", "--analyses", "benchmark", "--permutations", "199"]
    return nextflow(folder, "--input", "sheet.csv", *options, "--spots_hold_out", "site").succeeded()


def test_every_section_and_programme_is_scored_beside_its_nuclei(run):
    spatial = run.table("benchmark/spatial")
    print(spatial.drop(columns=["features", "reason"]).round(3).to_string())
    assert (len(spatial), set(spatial["held_out"])) == (9, {"site"})
    assert spatial[["rho", "p", "rho_density"]].notna().all(axis=None)
    check_figures(run.results)


def test_spots_that_were_shifted_or_rotated_give_a_null_result(run, tmp_path):
    study, p_values = read_study(run.results / "cohort", Scoring()), []
    means = read_representation(run.results / "representations/dinov2_small/mean.parquet")[0]
    for name in SECTIONS:
        models = refitted_models(study, means, fold=None, site=name)
        spots = pd.read_csv(run.results.with_name(f"{name}.csv"))
        places = spots["x"].to_numpy() + 1j * spots["y"].to_numpy()
        # A quarter turn either way, and 1.4 mm in four directions.
        turned = [places.mean() + turn * (places - places.mean()) for turn in (1j, -1j)]
        for moved in [*turned, *(places + 2000 * step for step in (1, 1j, -1, -1j))]:
            spots.assign(x=moved.real, y=moved.imag).to_csv(tmp_path / "moved.csv", index=False)
            features = run.results / f"features/dinov2_small/{name}.parquet"
            rows, _ = compare_slide(features, tmp_path / "moved.csv", models, encoder="e", slide=None, gene_share=0.5)
            p_values += [row.p for row in rows]
    found = int(np.sum(np.array(p_values) <= 0.05))
    print(f"{found} of {len(p_values)} moved maps have p ≤ 0.05")
    assert_rate_at_most(0.05, found, len(p_values))
