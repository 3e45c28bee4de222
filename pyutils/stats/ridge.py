"""Nested ridge regression for many targets at once.

Equal to median imputation, standardisation, optional PCA and scikit-learn's `RidgeCV`, fitted in each training fold.
The features are decomposed once per fold; every target, permuted or not, then costs only matrix products.
"""

from dataclasses import dataclass

import numpy as np

PENALTIES = np.logspace(-2, 6, 17)


def standardise(train: np.ndarray, test: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Impute and scale `(patients, features)` by the training rows, dropping features that do not vary in them."""
    seen = ~np.isnan(train).all(axis=0)
    train, test = train[:, seen], test[:, seen]
    if np.isnan(train).any() or np.isnan(test).any():
        median = np.nanmedian(train, axis=0)
        train, test = (np.where(np.isnan(rows), median, rows) for rows in (train, test))
    mean, deviation = train.mean(axis=0), train.std(axis=0)
    varies = deviation > len(train) * np.finfo(float).eps * np.abs(mean)
    return tuple((rows - mean)[:, varies] / deviation[varies] for rows in (train, test))


@dataclass(frozen=True)
class RidgeFold:
    """One training fold's standardised features X = U S Vᵀ, and its test patients in the same basis."""

    basis: np.ndarray  # U, (train, rank)
    eigenvalues: np.ndarray  # S², (rank,)
    test_scores: np.ndarray  # X_test V S, (test, rank)
    loo_weights: np.ndarray  # 1 / (1 - leverage)², (penalties, train)

    def predict(self, targets: np.ndarray) -> np.ndarray:
        """`(test, targets)` predictions from `(train, targets)`, each at its own best leave-one-out penalty."""
        mean = targets.mean(axis=0)
        centred = targets - mean
        projected = self.basis.T @ centred
        errors = np.empty((len(PENALTIES), targets.shape[1]))
        for index, penalty in enumerate(PENALTIES):
            residuals = self.basis @ (projected * (self.eigenvalues / (self.eigenvalues + penalty))[:, None])
            residuals -= centred
            errors[index] = self.loo_weights[index] @ np.square(residuals, out=residuals)
        chosen = PENALTIES[errors.argmin(axis=0)]
        return np.asarray(self.test_scores @ (projected / (self.eigenvalues[:, None] + chosen)) + mean)


def ridge_fold(train: np.ndarray, test: np.ndarray, *, components: int | None = None) -> RidgeFold:
    """Decompose a training fold in the smaller of its two dimensions, keeping at most `components` of them."""
    train, test = standardise(train, test)
    patients, features = train.shape
    if features > patients:
        eigenvalues, basis = np.linalg.eigh(train @ train.T)
        eigenvalues, basis = eigenvalues[::-1], basis[:, ::-1]
    else:
        basis, singular, _ = np.linalg.svd(train, full_matrices=False)
        eigenvalues = singular**2
    rank = int(np.sum(eigenvalues > eigenvalues.max(initial=0) * patients * np.finfo(float).eps))
    rank = min(rank, patients - 1, components or rank)
    eigenvalues, basis = eigenvalues[:rank], np.ascontiguousarray(basis[:, :rank])
    leverage = 1 / patients + (eigenvalues / (eigenvalues + PENALTIES[:, None])) @ np.square(basis).T
    return RidgeFold(basis, eigenvalues, test @ train.T @ basis, (1 - leverage) ** -2)


class CrossValidatedRidge:
    """Out-of-fold predictions from fixed `(patients, features)` and a fold number for each patient."""

    def __init__(self, features: np.ndarray, folds: np.ndarray, *, components: int | None = None) -> None:
        features = np.asarray(features, dtype=float)
        tests = [folds == fold for fold in np.unique(folds)]
        self._folds = [(test, ridge_fold(features[~test], features[test], components=components)) for test in tests]

    def predict(self, targets: np.ndarray) -> np.ndarray:
        """`(patients, targets)` in and out. A patient's prediction never depends on a target in its own fold."""
        predictions = np.empty(targets.shape)
        for test, fold in self._folds:
            predictions[test] = fold.predict(targets[~test])
        return predictions
