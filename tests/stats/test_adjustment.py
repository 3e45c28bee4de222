import numpy as np
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import scale

from pyutils.stats.adjustment import Adjustment

RNG = np.random.default_rng(0)
CONTROLS, VALUES, SITES = RNG.normal(size=(40, 30)), RNG.normal(size=(40, 3)), np.arange(40) % 4


def least_squares_residuals(design):
    return VALUES - LinearRegression().fit(design, VALUES).predict(design)


def test_residuals_match_least_squares_on_controls_and_sites_even_when_they_are_redundant():
    numeric = np.column_stack([CONTROLS[:, :3], 1 - CONTROLS[:, :3].sum(axis=1), SITES])
    expected = least_squares_residuals(np.hstack([CONTROLS[:, :3], np.eye(4)[SITES][:, 1:]]))
    adjustment = Adjustment(numeric, SITES)
    np.testing.assert_allclose(adjustment.residuals(VALUES), expected, atol=1e-8)
    assert (adjustment.freedom, adjustment.components) == (33, None)
    assert not adjustment.residuals(numeric).any()


def test_too_many_controls_give_way_to_their_principal_components():
    expected = least_squares_residuals(PCA(10).fit_transform(scale(CONTROLS)))
    np.testing.assert_allclose(Adjustment(CONTROLS).residuals(VALUES), expected, atol=1e-8)
