import pytest

from pyutils.simulate.cohort import simulate_truth
from tests.fixtures.nextflow import nextflow

pytestmark = pytest.mark.pipeline


@pytest.mark.slow
def test_a_cohort_with_no_slides_runs_the_controls_on_its_own_folds(tmp_path):
    truth = simulate_truth(60, seed=0).assign(flat=1, fold=[1, 2, 3] * 20)
    truth[["tumour", "fat"]].add_prefix("composition_").assign(site="one").to_csv(tmp_path / "covariates.csv")
    truth[["composition", "noise", "flat"]].to_csv(tmp_path / "clinical.csv")
    truth["fold"][:-2].to_csv(tmp_path / "folds.csv")
    tables = ["--covariates", "covariates.csv", "--clinical", "clinical.csv", "--fold_file", "folds.csv"]
    run = nextflow(tmp_path, *tables, "--targets", "composition,noise,flat", "--permutations", "199").succeeded()

    scores = run.table("benchmark/scores").set_index(["features", "target"])
    assert scores.loc[("composition", "composition"), "rho"] > 0.8
    assert scores.loc[("composition", "noise"), "p"] > 0.05
    assert set(scores["n"]) == {58}
    folds = run.table("benchmark/predictions").set_index("patient_id")["fold"]
    assert (folds == truth["fold"][folds.index] - 1).all()
    assert "Target 'flat': its score is the same in every patient" in run.log
    assert {"the site control", "holding out whole sites", "the verdicts"} <= set(
        run.table("benchmark/skipped")["what"]
    )
    assert "among the controls, by composition" in (run.results / "report.html").read_text()
