"""A slide encoder with random weights, ABMIL and spots, on simulated features and then on a second cohort."""

import h5py
import numpy as np
import pandas as pd
import pytest
import torch

from tests.fixtures.browser import check_figures
from tests.fixtures.nextflow import nextflow
from tests.fixtures.slide_encoders import random_state

pytestmark = [pytest.mark.pipeline, pytest.mark.slow]

IDS = pd.Index([f"p{number:02d}" for number in range(52)], name="patient_id")
CORNERS = 512 * np.argwhere(np.ones((6, 6)))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The features show each tile's activity of the gene G. Two slides have spots, and a third a broken file."""
    folder, rng = tmp_path_factory.mktemp("whole"), np.random.default_rng(0)
    activity, (profile, direction) = rng.normal(size=(52, 1)) + rng.normal(size=(52, 36)), rng.normal(size=(2, 768))
    for name, own in zip(IDS, activity, strict=True):
        with h5py.File(folder / f"{name}.h5", "w") as file:
            file["features"], file["coords"] = (
                3 * profile + np.outer(own, direction) + rng.normal(size=(36, 768)),
                CORNERS,
            )
        spots = pd.DataFrame(CORNERS + 256, columns=["x", "y"]).assign(G=own + rng.normal(0, 0.3, 36))
        # Only the first cohort has a gene map.
        spots = spots.rename(columns={"G": "ENSG00000000001"} if name == "p00" else {})
        spots.drop(columns=["x"] * (name == "p01")).to_csv(folder / f"{name}.csv", index_label="spot")
    sheet = pd.DataFrame({"slide_id": IDS, "features": IDS + ".h5", "encoder": "chief"}, IDS)
    sheet["spots"] = (IDS + ".csv").where(IDS.isin(["p00", "p01", "p51"]))
    sheet[:40].to_csv(folder / "first.csv"), sheet[40:].to_csv(folder / "second.csv")
    pd.DataFrame({"G": 8 + activity.mean(axis=1)}, IDS).to_csv(folder / "rna.csv")
    pd.DataFrame({"label": np.where(activity.mean(axis=1) > 0, "high", "low")}, IDS).to_csv(folder / "clinical.csv")
    rows = {"high": activity[39].argmax(), "low": activity[39].argmin()}
    (folder / "concepts.csv").write_text(
        "class,concept,slide_id,row\n" + "".join(f"{name},{name},p39,{row}\n" for name, row in rows.items())
    )
    (folder / "sets.gmt").write_text("activity\t\tG\n")
    (folder / "map.csv").write_text("gene_id,gene_name,note\nENSG00000000001,G,ген\n", encoding="cp1251")
    torch.save(random_state("chief_slide"), folder / "chief.pth")
    return folder


@pytest.fixture(scope="module")
def first(folder):
    options = [
        "--input",
        "first.csv",
        "--expression",
        "rna.csv",
        "--programmes",
        "sets.gmt",
        "--clinical",
        "clinical.csv",
    ]
    options += [
        "--slide_encoders",
        "chief_slide=chief.pth",
        "--abmil",
        "--concepts",
        "concepts.csv",
        "--label",
        "label",
    ]
    options += ["--gene_map", "map.csv", "--encoding", "windows-1251"]
    options += ["--folds", "2", "--permutations", "199", "--bootstraps", "20", "--atlas_min_chart", "5"]
    options += [
        "--gecko_methods",
        "anchored,abmil,conceppath",
        "--gecko_width",
        "16",
        "--gecko_epochs",
        "2",
        "--max_cpus",
        "1",
    ]
    return nextflow(folder, *options).succeeded()


def test_a_slide_encoder_enters_the_benchmark_the_atlas_and_the_probes(first):
    scores = first.table("benchmark/scores").set_index("features")
    assert (scores.loc["chief_slide", "role"], scores.loc["chief_slide", "p"]) == ("primary", 0.005)
    assert len(first.table("atlas/chief_slide/patients")) == 40
    assert {"mean:chief_slide", "abmil", "conceppath"} <= set(first.table("gecko/summary")["method"])
    assert (scores.loc["chief@abmil", "rho"] > 0.8, pd.isna(scores.loc["chief@abmil", "p"])) == (True, True)
    assert "Does attention beat the mean?" in (first.results / "report.html").read_text()
    check_figures(first.results)


def test_spots_are_compared_out_of_fold_and_a_broken_file_is_named(first):
    spatial = first.table("benchmark/spatial").set_index("slide_id")
    assert (spatial.loc["p00", "held_out"], spatial.loc["p00", "rho"] > 0.8) == ("fold", True)
    assert "The spots of slide p01 are left out: p01.csv: there is no 'x'" in first.log


def test_all_of_it_applies_to_a_second_cohort(first, folder):
    options = ["--input", "second.csv", "--expression", "rna.csv", "--clinical", "clinical.csv", "--label", "label"]
    run = nextflow(folder, *options, "--apply", "results", "--outdir", "applied").succeeded()
    run.results = folder / "applied"
    assert (
        run.table("benchmark/applied_scores").set_index("features").loc[["chief", "chief_slide"], "rho"] > 0.7
    ).all()
    (row,) = run.table("benchmark/spatial").itertuples()
    assert (row.slide_id, row.held_out, row.rho > 0.8) == ("p51", "cohort", True)
    assert set(run.table("gecko/scores")["method"]) >= {"anchored", "abmil"}
    assert "mean:chief_slide" in set(run.table("gecko/summary").query("shots.isna()")["method"])
    check_figures(run.results)
