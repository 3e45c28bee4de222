import pytest

from pyutils.cohort.controls import BUILT_IN
from pyutils.simulate.cohort import simulate_cohort
from tests.fixtures.nextflow import nextflow
from tests.fixtures.released import POOLED_OTHERWISE, lost_outputs

pytestmark = [pytest.mark.pipeline, pytest.mark.slow]


def test_every_optional_comparison_fans_out(tmp_path, real_model):
    real_model("dinov2_small")
    simulate_cohort(tmp_path / "truth", patients=24, tiles=9, seed=0, threads=1)
    options = [
        "--pooling",
        "all",
        "--magnifications",
        "20,10",
        "--projections",
        "--graph_decoder",
        "--tile_budgets",
        "2,50",
    ]
    options += ["--repeats", "3", "--targets", "label", "--covariates", "truth/covariates.csv"]
    run = nextflow(tmp_path, "-profile", "test", "--analyses", "benchmark", *options).succeeded()
    scores = run.table("benchmark/scores").query("target == 'label' and role != 'control' and split == 'patient'")
    suffixes = ["+composition", "@10x", "@20x+10x", "@random32", "@pca32"]
    poolings = ["mean", "gated_attention", "graph_attention", "top_k", "spatial_kernel"]
    assert set(scores[["features", "pooling", "model"]].itertuples(index=False, name=None)) == {
        *((f"dinov2_small{suffix}", "mean", "ridge") for suffix in suffixes),
        *(("dinov2_small", pooling, "ridge") for pooling in poolings),
        ("dinov2_small", "mean", "graph"),
        ("dinov2_small@taught", "mean", "taught"),
    }
    assert lost_outputs(run.results, only=POOLED_OTHERWISE) == []
    assert run.executed.count("SCORE") == 12
    assert (run.results / "pipeline_info" / "trace.txt").exists()
    assert scores["auc"].between(0, 1).all()
    # The verdict's model is already the mean over its draws of folds, and so has no range.
    repeated = scores.query("model != 'taught'")
    assert repeated["rho"].between(repeated["rho_min"], repeated["rho_max"]).all()
    assert run.table("benchmark/decoders")["cells"].tolist() == [6]
    all_tiles = run.table("benchmark/tile_budgets").query("tiles == 50 and target == 'label'")
    assert all_tiles["rho"].item() == pytest.approx(scores.query("role == 'primary'")["rho"].item())
    assert set(run.table("cohort/controls").query("family == 'composition'")["source"]) == {"covariates.csv", BUILT_IN}
