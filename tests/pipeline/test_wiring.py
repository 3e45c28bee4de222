"""-stub-run: the plan is real, and every other task only makes its outputs' names."""

import re

import numpy as np
import pytest

from tests.conftest import PROJECT
from tests.fixtures.gdc import SHEET_HEADER, star_counts
from tests.fixtures.nextflow import nextflow
from tests.fixtures.released import RELEASE, STORED
from tools.interface import names

pytestmark = pytest.mark.pipeline

EVERYTHING = ["--pooling", "top_k", "--magnifications", "20,10", "--tile_budgets", "2", "--export_h5"]
EVERYTHING += ["--gene_sets", "Hallmark", "--slide_batches", "4", "--genes", "all", "--abmil"]
EVERYTHING += ["--slide_encoders", "feather", "--tissue_types", "types.csv"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("stubs")


@pytest.fixture(scope="module")
def fitting(folder):
    # With fewer cores than this, one machine has two batches under way.
    env = {"NXF_OPTS": "-XX:ActiveProcessorCount=2"}
    (folder / "fat.png").touch()
    (folder / "types.csv").write_text("type,slide_id,image\ntumour,SIM-0001-1,\nfat,,fat.png\n")
    run = nextflow(folder, "-stub-run", "-profile", "test", *EVERYTHING, env=env).succeeded()
    run.first_trace = run.trace
    return run


def test_every_process_has_a_stub():
    assert [
        file.name for file in PROJECT.glob("modules/*.nf") if not re.search(r"(?m)^    stub:", file.read_text())
    ] == []


def test_a_batch_is_encoded_before_the_last_is_tiled_and_reduced_before_the_last_is_encoded(fitting):
    trace = fitting.first_trace
    assert trace.loc["ENCODE", "complete"].min() < trace.loc["TILE", "submit"].max()
    assert trace.loc["REDUCE", "complete"].min() < trace.loc["ENCODE", "submit"].max()


def test_three_runs_reach_every_process_and_publish_nothing(fitting, folder):
    np.save(made := folder / "made.npy", np.arange(3.0))
    sheet = (
        (RELEASE / "samplesheet.csv")
        .read_text()
        .replace("simulated\n", "simulated,features,encoder,detections,spots\n", 1)
    )
    more = f"p,s,,,true,{made},made,{made},{made}\nq,t,http://127.0.0.1/never-asked.svs,,true,,,,\n"
    (folder / "sheet.csv").write_text(sheet.replace("true\n", "true,,,,\n") + more)
    (folder / "gdc_sample_sheet.tsv").write_text(f"{SHEET_HEADER}\n1\tstar_gene_counts.tsv\tp\tp\tTumor\n")
    (folder / "star_gene_counts.tsv").write_text(star_counts({"A": 100, "B": 2000}))
    options = ["-stub-run", "--input", "sheet.csv", "--slide_dir", RELEASE, "--apply", STORED]
    applying = nextflow(folder, *options, "--reuse", STORED).succeeded()
    checking = nextflow(
        folder, *options[:-2], "--expression", "gdc_sample_sheet.tsv", "--analyses", "none", "--check_only"
    ).succeeded()
    assert {*fitting.executed, *applying.executed, *checking.executed} == set(names(PROJECT)["processes"])
    assert "REPORT" in set(fitting.executed) & set(applying.executed)
    assert not fitting.results.exists()
