import numpy as np

from pyutils.benchmark.tile_budget import tile_budgets
from tests.fixtures.studies import planted
from tests.pooling.test_patients import stored


def test_more_tiles_give_a_higher_and_steadier_score(tmp_path):
    (embedding, study), rng = planted(0, patients=60, dimensions=24), np.random.default_rng(0)
    files = {
        p: stored(tmp_path / p, row.to_numpy() + rng.normal(0, 15, (200, 24))) for p, row in embedding.values.iterrows()
    }
    rows = tile_budgets("e", files, {p: p for p in files}, study, budgets=[2, 100, 500])
    few, many, every = (row for row in rows if row["target"] == "hospital")
    assert few["rho_max"] < many["rho_min"] < many["rho_max"]
    assert few["pc1_agreement"] < many["pc1_agreement"] < 1
    np.testing.assert_allclose([every["rho_max"] - every["rho_min"], every["pc1_agreement"]], [0, 1], atol=1e-9)
