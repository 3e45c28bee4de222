import numpy as np
import pytest
from statsmodels.stats.multitest import multipletests

from pyutils.stats.multiplicity import benjamini_hochberg, hierarchical_bh, holm, simes


def test_holm_steps_down_and_does_not_count_tests_that_were_not_run():
    np.testing.assert_allclose(holm(np.array([0.04, np.nan, 0.01, 0.03])), [0.06, np.nan, 0.03, 0.06])


def test_holm_matches_statsmodels_with_ties():
    p = np.random.default_rng(0).beta(0.2, 1, 40).round(3)
    np.testing.assert_allclose(holm(p), multipletests(p, method="holm")[1])


@pytest.mark.parametrize("seed", range(5))
def test_bh_is_statsmodels_and_simes_is_its_lowest_q(seed):
    p = (np.random.default_rng(seed).random((30, 4)) ** 3).round(3)
    np.testing.assert_allclose(benjamini_hochberg(p).ravel(), multipletests(p.ravel(), method="fdr_bh")[1])
    np.testing.assert_allclose(simes(p), [multipletests(own, method="fdr_bh")[1].min() for own in p.T])


@pytest.mark.parametrize("seed", range(10))
def test_hierarchical_bh_tests_selected_families_at_a_lower_level(seed):
    families = np.repeat(np.arange(5), 20)
    p = np.random.default_rng(seed).random(100) ** np.array([1, 1, 1, 3, 6])[families]
    selected = multipletests(simes(p.reshape(5, 20).T), method="fdr_bh")[0]
    expected = [
        chosen & multipletests(own, 0.05 * selected.mean(), "fdr_bh")[0]
        for own, chosen in zip(p.reshape(5, 20), selected, strict=True)
    ]
    q = hierarchical_bh(np.append(p, np.nan), np.append(families, 9), alpha=0.05)
    np.testing.assert_array_equal(q[:-1] < 0.05, np.ravel(expected))
    assert np.isnan(q[-1])
