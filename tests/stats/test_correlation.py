import numpy as np
from scipy import stats

from pyutils.stats.correlation import spearman


def test_spearman_matches_scipy_with_ties():
    a, b = np.random.default_rng(0).integers(6, size=(2, 30, 8)).astype(float)
    np.testing.assert_allclose(spearman(a, b), [stats.spearmanr(x, y)[0] for x, y in zip(a.T, b.T, strict=True)])
