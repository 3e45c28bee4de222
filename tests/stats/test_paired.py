import numpy as np
import pytest
from scipy import stats

from pyutils.stats.paired import swap_test


def test_the_swap_test_is_scipys_paired_permutation_test_with_its_null_widened():
    rng = np.random.default_rng(0)
    target = rng.normal(size=150)
    first, second = (stats.rankdata(target + rng.normal(0, noise, 150)) for noise in (1, 1.4))
    ranks = np.broadcast_to(stats.rankdata(target), 150)

    def difference(a, b, axis):
        return stats.pearsonr(a, ranks, axis=axis)[0] - stats.pearsonr(b, ranks, axis=axis)[0]

    plain = stats.permutation_test((first, second), difference, permutation_type="samples", rng=rng)
    expected = np.mean(np.sqrt(2) * np.abs(plain.null_distribution) >= abs(plain.statistic))
    assert 0.02 < expected < 0.9
    assert swap_test(first, second, target, permutations=9999, seed=0) == pytest.approx(expected, abs=0.02)
