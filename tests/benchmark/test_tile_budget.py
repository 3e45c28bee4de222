import numpy as np

from pyutils.benchmark.tile_budget import score_budgets
from pyutils.pooling.reduced import sample_means
from tests.fixtures.studies import planted


def test_more_tiles_give_a_higher_and_steadier_score():
    (embedding, study), rng = planted(0, patients=60, dimensions=24), np.random.default_rng(0)
    tiles = {p: row.to_numpy() + rng.normal(0, 15, (200, 24)) for p, row in embedding.values.iterrows()}
    means = {p: sample_means(own, p, budgets=[2, 100, 500], seed=study.seed) for p, own in tiles.items()}
    rows = score_budgets("e", means, {p: p for p in means}, study, budgets=[2, 100, 500])
    few, many, every = (row for row in rows if row.target == "hospital")
    assert few.rho_max < many.rho_min < many.rho_max
    assert few.pc1_agreement < many.pc1_agreement < 1
    np.testing.assert_allclose([every.rho_max - every.rho_min, every.pc1_agreement], [0, 1], atol=1e-9)
