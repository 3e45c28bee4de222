import numpy as np
import pytest
import statsmodels.api as sm
from scipy.stats import rankdata

from pyutils.stats.partial import partial_spearman, rank_basis


@pytest.mark.parametrize("seed", range(5))
def test_it_is_the_t_test_of_a_regression_on_ranks(seed):
    rng = np.random.default_rng(seed)
    site, scanner = np.eye(4)[rng.integers(4, size=80)].T, rng.normal(size=80)
    feature, axis = (rng.normal(size=(2, 80)) + scanner + site[0]).round(1)
    (rho,), (p,) = partial_spearman(feature, axis[None], rank_basis(np.vstack([site, scanner])))
    fit = sm.OLS(rankdata(feature), np.column_stack([rankdata(axis), rankdata(scanner), site.T])).fit()
    assert (rho, p) == pytest.approx((fit.tvalues[0] / np.hypot(fit.tvalues[0], fit.df_resid**0.5), fit.pvalues[0]))


def test_a_confounder_is_not_tested_given_itself():
    values = np.random.default_rng(0).normal(size=(2, 40))
    assert partial_spearman(np.exp(values[0]), values[1:], rank_basis(values[:1])) is None
