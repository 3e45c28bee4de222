import numpy as np
import pytest
from scipy.stats import ttest_1samp
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import StandardScaler

from pyutils.stats.adjustment import AdjustedRidge, fit_adjustment
from pyutils.stats.correlation import spearman
from pyutils.stats.ridge import PENALTIES, CrossValidatedRidge
from tests.stats.test_ridge import scikit_learn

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


def test_a_test_patient_whose_shares_do_not_add_up_is_not_given_a_wild_residual():
    share = RNG.random(40)
    shares = np.column_stack([share, 1 - share + RNG.normal(0, 1e-5, 40)])
    shares[0, 1] += 0.3
    assert np.abs(least_squares_residuals(shares, VALUES)[0]).max() > 100
    assert np.abs(fit_adjustment(shares, None, TEST).residuals(VALUES[~TEST], VALUES[TEST])[1]).max() < 10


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
        AdjustedRidge([features], [FOLDS], controls).predict(target[:, None])[TEST, 0], expected, atol=1e-8
    )


def test_with_more_features_than_patients_noise_scores_near_zero_and_no_test_patient_reaches_the_fit():
    rng = np.random.default_rng(2)
    features, controls, targets = rng.normal(size=(100, 400)), rng.normal(size=(100, 20)), rng.normal(size=(100, 200))
    folds, sites = np.arange(100) % 5, np.r_[9, 8, np.arange(98) % 4]
    model = AdjustedRidge([features], [folds], controls, sites)
    before = model.predict(targets)
    assert abs(spearman(before, model.residuals(targets)).mean()) < 0.1
    features[5], controls[5], targets[5] = 9, 9, 9
    others = (folds == 0) & (np.arange(100) != 5)
    np.testing.assert_allclose(
        AdjustedRidge([features], [folds], controls, sites).predict(targets)[others], before[others], atol=1e-10
    )


def test_with_no_controls_it_is_the_mean_of_scikit_learns_predictions_less_each_training_mean():
    encoders = [RNG.normal(size=(40, width)) + VALUES[:, :1] for width in (6, 90)]
    draws, target = [RNG.permutation(FOLDS) for _ in range(3)], VALUES[:, 0]
    expected = [
        scikit_learn(features, target, folds) - [target[folds != fold].mean() for fold in folds]
        for features in encoders
        for folds in draws
    ]
    model = AdjustedRidge(encoders, draws, np.empty((40, 0)))
    np.testing.assert_allclose(model.predict(target[:, None])[:, 0], np.mean(expected, axis=0), atol=1e-8)


def test_predictions_do_not_covary_with_random_labels_as_those_with_intercepts_do_and_no_own_label_reaches_one():
    features, labels = RNG.normal(size=(100, 20)), (RNG.random((100, 400)) < 0.2).astype(float)
    model = AdjustedRidge([features], [RNG.permutation(100) % 5 for _ in range(5)], np.empty((100, 0)))
    before = model.predict(labels)
    with_intercepts = CrossValidatedRidge(features, np.arange(100) % 5).predict(labels)
    ours, theirs = (
        ttest_1samp((own * (labels - labels.mean(axis=0))).mean(axis=0), 0) for own in (before, with_intercepts)
    )
    assert ours.pvalue > 0.01 > theirs.pvalue
    labels[7] = 1 - labels[7]
    np.testing.assert_allclose(model.predict(labels)[7], before[7], atol=1e-10)


@pytest.mark.parametrize("dimensions", [20, 300])
def test_the_quick_path_of_permutations_gives_nearly_the_scores_of_the_exact_one(dimensions):
    features, controls = RNG.normal(size=(150, dimensions)), RNG.normal(size=(150, 4))
    targets = 1e6 + RNG.normal(size=(150, 100)) + np.outer(features[:, 0] + controls[:, 0], np.linspace(0, 1, 100))
    model = AdjustedRidge([features], [RNG.permutation(150) % 5 for _ in range(3)], controls, np.arange(150) % 4)
    predicted, left = model.permuted(targets)
    np.testing.assert_allclose(left, model.residuals(targets), atol=1e-4)
    assert np.median(np.abs(spearman(predicted, left) - spearman(model.predict(targets), left))) < 0.01


@pytest.mark.parametrize("decimals", [5, 6, 7])
def test_the_rounding_of_shares_that_add_up_to_one_is_no_control(decimals):
    """It is so faint that a fit to it would depend on the order of the columns, and on the processor."""
    rng, test = np.random.default_rng(decimals), np.arange(400) < 80
    shares, target = rng.dirichlet(np.ones(4), 400), rng.normal(size=(400, 1))
    expected = target - LinearRegression().fit(shares[~test, 1:], target[~test]).predict(shares[:, 1:])
    left = fit_adjustment(shares.round(decimals), None, test).residuals(target[~test], target[test])[1]
    np.testing.assert_allclose(left, expected[test], atol=1e-4)
