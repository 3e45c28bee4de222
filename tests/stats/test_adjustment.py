import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import StandardScaler

from pyutils.stats.adjustment import AdjustedRidge, fit_adjustment
from pyutils.stats.correlation import spearman
from pyutils.stats.ridge import PENALTIES

RNG = np.random.default_rng(0)
CONTROLS, VALUES, SITES = RNG.normal(size=(40, 30)), RNG.normal(size=(40, 3)), np.arange(40) % 4
FOLDS = np.arange(40) % 5
TEST = FOLDS == 0


def least_squares_residuals(design, values):
    return values - LinearRegression().fit(design[~TEST], values[~TEST]).predict(design)


def check(adjustment, design):
    expected = least_squares_residuals(design, VALUES)
    train, test = adjustment.residuals(VALUES[~TEST], VALUES[TEST])
    np.testing.assert_allclose(np.vstack([train, test]), np.vstack([expected[~TEST], expected[TEST]]), atol=1e-8)


def test_residuals_match_least_squares_on_controls_and_sites_even_when_they_are_redundant():
    numeric = np.column_stack([CONTROLS[:, :3], 1 - CONTROLS[:, :3].sum(axis=1), SITES])
    adjustment = fit_adjustment(numeric, SITES, TEST)
    check(adjustment, np.hstack([CONTROLS[:, :3], np.eye(4)[SITES][:, 1:]]))
    assert not np.vstack(adjustment.residuals(numeric[~TEST], numeric[TEST])).any()


def test_too_many_controls_give_way_to_the_training_folds_principal_components():
    scaled = StandardScaler().fit(CONTROLS[~TEST]).transform(CONTROLS)
    check(fit_adjustment(CONTROLS, None, TEST), PCA(10).fit(scaled[~TEST]).transform(scaled))


@pytest.mark.parametrize("dimensions", [6, 90])
def test_predictions_match_a_penalised_regression_with_its_penalty_from_a_leave_one_out_loop(dimensions):
    features = np.random.default_rng(1).normal(size=(40, dimensions)) + VALUES[:, :1]
    target, controls = VALUES[:, 0] + CONTROLS[:, 0] + VALUES[:, 1], CONTROLS[:, :4]
    left = least_squares_residuals(controls, features)
    design = np.hstack([np.ones((40, 1)), controls, left / left[~TEST].std(axis=0)])

    def fit(rows, penalty):
        prior = np.sqrt(penalty) * np.eye(design.shape[1])[5:]
        return np.linalg.lstsq(np.vstack([design[rows], prior]), np.r_[target[rows], np.zeros(dimensions)])[0]

    train = np.flatnonzero(~TEST)
    errors = [
        sum((target[i] - design[i] @ fit(train[train != i], penalty)) ** 2 for i in train) for penalty in PENALTIES
    ]
    expected = design[TEST, 5:] @ fit(train, PENALTIES[np.argmin(errors)])[5:]
    np.testing.assert_allclose(
        AdjustedRidge(features, FOLDS, controls).predict(target[:, None])[TEST, 0], expected, atol=1e-8
    )


def test_with_more_features_than_patients_noise_scores_near_zero_and_no_test_patient_reaches_the_fit():
    rng = np.random.default_rng(2)
    features, controls, targets = rng.normal(size=(100, 400)), rng.normal(size=(100, 20)), rng.normal(size=(100, 200))
    folds, sites = np.arange(100) % 5, np.r_[9, 8, np.arange(98) % 4]
    model = AdjustedRidge(features, folds, controls, sites)
    before = model.predict(targets)
    assert abs(spearman(before, model.residuals(targets)).mean()) < 0.1
    features[5], controls[5], targets[5] = 9, 9, 9
    others = (folds == 0) & (np.arange(100) != 5)
    np.testing.assert_allclose(
        AdjustedRidge(features, folds, controls, sites).predict(targets)[others], before[others], atol=1e-10
    )
