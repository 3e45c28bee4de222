import numpy as np
import pytest
from scipy import stats

from pyutils.stats.correlation import spearman, spearman_interval


def test_spearman_matches_scipy_with_ties():
    a, b = np.random.default_rng(0).integers(6, size=(2, 30, 8)).astype(float)
    np.testing.assert_allclose(spearman(a, b), [stats.spearmanr(x, y)[0] for x, y in zip(a.T, b.T, strict=True)])


def test_the_interval_matches_scipys_percentile_bootstrap():
    rng = np.random.default_rng(0)
    a = rng.normal(size=120)
    b = a + rng.normal(size=120)
    expected = stats.bootstrap(
        (a, b), lambda x, y: stats.spearmanr(x, y)[0], paired=True, method="percentile", n_resamples=3000, rng=rng
    )
    assert spearman_interval(a, b, seed=0) == pytest.approx(tuple(expected.confidence_interval), abs=0.015)
