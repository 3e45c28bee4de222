"""Ridge regression of what control columns leave unexplained, with the controls fitted in each training fold.

Residuals taken over all patients would not do. They obey one linear constraint for each control, and with more
features than patients ridge recovers the test fold's residuals from those alone: ρ nears 1 for any target.
"""

from dataclasses import dataclass

import numpy as np

from pyutils.stats.ridge import Features, Ridge, decompose, each_fold, fit_scaling


@dataclass(frozen=True)
class Adjustment:
    """A least-squares fit to the controls of some patients, and its reach to others."""

    basis: np.ndarray  # (train, rank), orthonormal
    test_rows: np.ndarray  # (test, rank): the test patients' controls in that basis
    reduced: bool

    def residuals(self, train: np.ndarray, test: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of `(patients, columns)`. What is only rounding error is set to 0, or scaling would make a signal of it."""
        mean = train.mean(axis=0)
        train, test = train - mean, test - mean
        coefficients, noise = self.basis.T @ train, 1e-9 * np.abs(train).max(axis=0)
        train, test = train - self.basis @ coefficients, test - self.test_rows @ coefficients
        train[np.abs(train) <= noise], test[np.abs(test) <= noise] = 0, 0
        return train, test

    def unexplained(self, values: np.ndarray) -> np.ndarray:
        """The residuals of the patients whom it was fitted on."""
        return self.residuals(values, values[:0])[0]


def fit_adjustment(numeric: np.ndarray, groups: np.ndarray | None, test: np.ndarray) -> Adjustment:
    """From `(patients, columns)` numeric controls and a group for each patient, leaving out the `test` mask.

    Past a quarter as many numeric controls as patients, that many of their principal components stand for them.
    """
    scaled = fit_scaling(numeric[~test]).apply(numeric)
    basis, eigenvalues = decompose(scaled[~test])
    limit = len(numeric) // 4
    scores = scaled @ (scaled[~test].T @ basis[:, :limit] / eigenvalues[:limit])
    indicators = np.empty((len(numeric), 0)) if groups is None else groups[:, None] == np.unique(groups[~test])
    design = np.hstack([np.ones((len(numeric), 1)), indicators, scores])
    left, singular, right = np.linalg.svd(design[~test], full_matrices=False)
    kept = singular > 1e-8 * singular[0]
    return Adjustment(left[:, kept], design[test] @ right[kept].T / singular[kept], reduced=len(eigenvalues) > limit)


class AdjustedRidge:
    """Ridge with the controls as unpenalised terms, cross-validated. Targets are `(patients, targets)`."""

    def __init__(
        self,
        features: Features,
        folds: np.ndarray,
        numeric: np.ndarray,
        groups: np.ndarray | None = None,
        *,
        components: int | None = None,
    ) -> None:
        self._folds = []
        for test, own in each_fold(features, folds):
            adjustment = fit_adjustment(numeric, groups, test)
            train, held_out = adjustment.residuals(own[~test], own[test])
            scaling = fit_scaling(train)
            train = scaling.apply(train)
            ridge = Ridge(train, components=components, removed=adjustment.basis)
            self._folds.append((test, adjustment, ridge, scaling.apply(held_out) @ train.T @ ridge.basis))

    def residuals(self, targets: np.ndarray) -> np.ndarray:
        """What the controls, fitted in the other folds, leave of each patient's target."""
        left = np.empty(targets.shape)
        for test, adjustment, _, _ in self._folds:
            left[test] = adjustment.residuals(targets[~test], targets[test])[1]
        return left

    def predict(self, targets: np.ndarray, together: int = 1) -> np.ndarray:
        """Out-of-fold predictions of those residuals."""
        predictions = np.empty(targets.shape)
        for test, adjustment, ridge, test_scores in self._folds:
            left = adjustment.residuals(targets[~test], targets[test])[0]
            predictions[test] = test_scores @ ridge.solve(left, together)[1]
        return predictions

    def permuted(self, targets: np.ndarray, together: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """`predict` and `residuals` together, by `Ridge.solve_permuted`."""
        predictions, left = np.empty((2, *targets.shape))
        for test, adjustment, ridge, test_scores in self._folds:
            train, left[test] = adjustment.residuals(targets[~test], targets[test])
            dual = ridge.solve_permuted(train, together)
            predictions[test] = test_scores.astype(dual.dtype, copy=False) @ dual
        return predictions, left
