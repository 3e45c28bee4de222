import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from pyutils.stats.ridge import CrossValidatedRidge


def scikit_learn(features, target, folds, components=None):
    steps = [SimpleImputer(strategy="median", keep_empty_features=True), StandardScaler()]
    steps += [PCA(components, svd_solver="full")] if components else []
    model = make_pipeline(*steps, RidgeCV(np.logspace(-2, 6, 17)))
    return cross_val_predict(model, features, target, cv=PredefinedSplit(folds))


def problem(seed, patients, dimensions, missing=0.0):
    rng = np.random.default_rng(seed)
    latent = rng.normal(size=(patients, 4))
    features = latent @ rng.normal(size=(4, dimensions)) + rng.normal(size=(patients, dimensions))
    features = features * rng.lognormal(0, 2, dimensions) + rng.normal(0, 5, dimensions)
    features[rng.random(features.shape) < missing] = np.nan
    target = 3 + latent[:, 0] + rng.normal(0, 0.5, patients)
    targets = np.column_stack([target, *(rng.permutation(target) for _ in range(5))])
    return features, targets, rng.permutation(patients) % 5


@pytest.mark.parametrize("missing", [0, 0.1])
@pytest.mark.parametrize(("patients", "dimensions"), [(60, 1), (80, 12), (60, 47), (60, 48), (60, 49), (45, 400)])
def test_predictions_match_a_scikit_learn_loop_on_real_and_permuted_targets(patients, dimensions, missing):
    features, targets, folds = problem(dimensions, patients, dimensions, missing)
    expected = np.column_stack([scikit_learn(features, target, folds) for target in targets.T])
    np.testing.assert_allclose(CrossValidatedRidge(features, folds).predict(targets), expected, rtol=0, atol=1e-8)


@pytest.mark.parametrize("dimensions", [20, 200])
def test_principal_components_are_fitted_in_the_training_fold(dimensions):
    features, targets, folds = problem(1, 50, dimensions)
    expected = np.column_stack([scikit_learn(features, target, folds, components=6) for target in targets.T])
    predicted = CrossValidatedRidge(features, folds, components=6).predict(targets)
    np.testing.assert_allclose(predicted, expected, rtol=0, atol=1e-8)


@pytest.mark.parametrize("dimensions", [10, 120])
def test_constant_empty_and_repeated_columns_and_repeated_patients_match_too(dimensions):
    features, targets, folds = problem(2, 50, dimensions)
    features[:, 0], features[:, 1], features[:, 2] = 0.1, np.nan, features[:, 3]
    features[folds != 0, 4] = np.nan
    features[:, 5] = folds == 1
    features[7] = features[8]
    expected = np.column_stack([scikit_learn(features, target, folds) for target in targets.T])
    np.testing.assert_allclose(CrossValidatedRidge(features, folds).predict(targets), expected, rtol=0, atol=1e-8)


def test_without_any_varying_feature_the_prediction_is_the_training_mean():
    _, targets, folds = problem(3, 30, 2)
    expected = np.array([targets[folds != fold].mean(axis=0) for fold in folds])
    np.testing.assert_allclose(CrossValidatedRidge(np.ones((30, 3)), folds).predict(targets), expected)


@pytest.mark.parametrize("seed", range(5))
def test_a_patients_own_target_never_changes_their_prediction(seed):
    features, targets, folds = problem(seed, 40, 15 + 20 * seed, missing=0.05)
    model = CrossValidatedRidge(features, folds)
    changed = targets.copy()
    changed[seed] += 1000
    before, after = model.predict(targets), model.predict(changed)
    np.testing.assert_array_equal(before[folds == folds[seed]], after[folds == folds[seed]])
    assert not np.allclose(before, after)


def test_a_test_patients_features_never_reach_the_fit():
    features, targets, folds = problem(0, 40, 30, missing=0.1)
    changed = features.copy()
    changed[0] = 1e3
    others = (folds == folds[0]) & (np.arange(40) > 0)
    before, after = (CrossValidatedRidge(x, folds, components=8).predict(targets) for x in (features, changed))
    np.testing.assert_allclose(before[others], after[others], rtol=0, atol=1e-12)


@pytest.mark.parametrize("dimensions", [3, 47, 300])
def test_a_large_block_of_targets_gets_the_same_predictions_as_each_alone(dimensions):
    features, targets, folds = problem(4, 60, dimensions)
    block = np.random.default_rng(0).permuted(np.tile(targets[:, :1], 600), axis=0)
    model = CrossValidatedRidge(features, folds)
    alone = np.hstack([model.predict(part) for part in np.hsplit(block, 30)])
    np.testing.assert_allclose(model.predict(block), alone, rtol=0, atol=1e-10)
    np.testing.assert_allclose(alone[:, 0], scikit_learn(features, block[:, 0], folds), rtol=0, atol=1e-8)
