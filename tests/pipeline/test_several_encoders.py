"""Several encoders' features, named on the command line or in a params file."""

import json

import pandas as pd
import pytest

import histosignal as hs
from tests.fixtures.encoders import two_encoders, write_features
from tests.fixtures.nextflow import nextflow, stopped

pytestmark = [pytest.mark.pipeline, pytest.mark.filterwarnings("ignore::UserWarning")]


@pytest.mark.slow
def test_a_table_and_a_folder_give_pythons_numbers_and_a_map_that_lacks_one_is_not_applied(tmp_path, write):
    uni, conch, clinical = two_encoders()
    uni.to_csv(tmp_path / "a.csv")
    clinical.to_csv(tmp_path / "clinical.csv")
    named = ["--input.uni", tmp_path / "a.csv", "--input.conch_v1.5", write_features(conch, tmp_path / "b")]
    options = ["--clinical", "clinical.csv", "--targets", "planted", "--permutations", "99", "--analyses", "benchmark"]
    run = nextflow(tmp_path, *named, *options, models=None).succeeded()
    encoders = {"uni": uni, "conch_v1.5": conch}
    expected = hs.benchmark(encoders, clinical=clinical, targets=["planted"], permutations=99, tissues=False)
    pd.testing.assert_frame_equal(run.table("benchmark/scores"), expected.table("benchmark/scores"), atol=1e-5)
    assert str(tmp_path) not in (run.results / "report.html").read_text()

    file = write("params.json", json.dumps({"input": {"uni": "a.csv"}, "apply": "results", "outdir": "second"}))
    (problem,) = stopped(nextflow(tmp_path, "-params-file", file, models=None))
    assert "fitted on conch_v1.5, uni, and --input lacks conch_v1.5." in problem


def test_a_missing_file_is_told_with_its_encoder_and_no_other_parameter_takes_names(tmp_path):
    absent, named = stopped(nextflow(tmp_path, "--input.uni", "absent.csv", "--clinical.uni", "a.csv", models=None))
    assert absent.startswith("--input: for uni, 'absent.csv' does not exist.")
    assert named == "--clinical: it takes one value, and no names."
