import numpy as np
from statsmodels.stats.multitest import multipletests

from pyutils.stats.multiplicity import holm


def test_holm_steps_down_and_does_not_count_tests_that_were_not_run():
    np.testing.assert_allclose(holm(np.array([0.04, np.nan, 0.01, 0.03])), [0.06, np.nan, 0.03, 0.06])


def test_holm_matches_statsmodels_with_ties():
    p = np.random.default_rng(0).beta(0.2, 1, 40).round(3)
    np.testing.assert_allclose(holm(p), multipletests(p, method="holm")[1])
