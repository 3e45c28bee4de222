"""Ridge regression of what control columns leave unexplained, with the controls fitted in each training fold.

Residuals taken over all patients would not do. They obey one linear constraint for each control, and with more
features than patients ridge recovers the test fold's residuals from those alone: ρ nears 1 for any target.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from pyutils.stats.ridge import Features, Ridge, Scaling, decompose, of_fold

# No training patient's controls are farther than 1 from 0, in the basis of their fit. A test patient's are drawn in to
# this. Shares that add up to 1 vary only by rounding, and one patient whose shares do not would swamp all the others.
FARTHEST = 2
# A mix of standardised controls that varies less than this is only their rounding. Its fit would be rounding error too.
FAINTEST = 1e-3
# For a weak target, folds choose very different penalties, and the few that shrink least would decide the average.
# So a fit is scaled up until it has this share of the target's standard deviation.
LEAST_SPREAD = 0.3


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
        train, test = train - self.basis @ coefficients, test - self.test_rows[: len(test)] @ coefficients
        train[np.abs(train) <= noise], test[np.abs(test) <= noise] = 0, 0
        return train, test

    def unexplained(self, values: np.ndarray) -> np.ndarray:
        """The residuals of the patients whom it was fitted on."""
        return self.residuals(values, values[:0])[0]


def fit_adjustment(numeric: np.ndarray, groups: np.ndarray | None, test: np.ndarray) -> Adjustment:
    """From `(patients, columns)` numeric controls and a group for each patient, leaving out the `test` mask.

    Past a quarter as many numeric controls as patients, that many of their principal components stand for them.
    """
    scaled = Scaling(numeric[~test]).apply(numeric)
    basis, eigenvalues = decompose(scaled[~test])
    rank = int(np.sum(eigenvalues > FAINTEST**2 * np.sum(~test)))
    limit = min(rank, len(numeric) // 4)
    scores = scaled @ (scaled[~test].T @ basis[:, :limit] / eigenvalues[:limit])
    indicators = np.empty((len(numeric), 0)) if groups is None else groups[:, None] == np.unique(groups[~test])
    design = np.hstack([np.ones((len(numeric), 1)), indicators, scores])
    left, singular, right = np.linalg.svd(design[~test], full_matrices=False)
    kept = singular > 1e-8 * singular[0]
    test_rows = design[test] @ right[kept].T / singular[kept]
    test_rows /= (np.linalg.norm(test_rows, axis=1, keepdims=True) / FARTHEST).clip(1)
    return Adjustment(left[:, kept], test_rows, reduced=rank > limit)


@dataclass(frozen=True)
class _Fold:
    test: np.ndarray  # a mask of the patients
    adjustment: Adjustment
    ridges: list[Ridge]  # one for each set of features

    def predict(self, train: np.ndarray, duals: Sequence[np.ndarray], together: int) -> np.ndarray:
        """The test patients' mean prediction, from each ridge's solution for the `train` residuals."""

        def length(squares: np.ndarray) -> np.ndarray:
            return np.asarray(np.sqrt(squares.reshape(-1, together).sum(axis=1)).repeat(together))

        pairs = list(zip(self.ridges, duals, strict=True))
        predicted = np.mean([ridge.scores.astype(dual.dtype, copy=False) @ dual for ridge, dual in pairs], axis=0)
        fitted = np.mean([length(ridge.fitted_squares(dual)) for ridge, dual in pairs], axis=0)
        wanted = LEAST_SPREAD * length(np.einsum("ij,ij->j", train, train))
        return np.asarray(predicted * (wanted / np.where(fitted > 0, fitted, np.inf)).clip(1))


class AdjustedRidge:
    """Cross-validated ridge with the controls as unpenalised terms. Targets are `(patients, targets)`.

    Its predictions are the mean over several sets of `features`, and over several `draws` of a fold for each patient.
    They have no intercept. A training fold's mean moves against that of its test fold, and would pull scores down.
    """

    def __init__(
        self,
        features: Sequence[Features],
        draws: Sequence[np.ndarray],
        numeric: np.ndarray,
        groups: np.ndarray | None = None,
        *,
        components: int | None = None,
        threads: int = 1,
    ) -> None:
        self._has_controls = bool(numeric.shape[1]) or groups is not None
        self._draws, self._threads = len(draws), threads

        def fitted(folds: np.ndarray, fold: int) -> _Fold:
            adjustment = fit_adjustment(numeric, groups, test := folds == fold)
            return _Fold(
                test, adjustment, [_fit(of_fold(each, fold), test, adjustment, components) for each in features]
            )

        with ThreadPoolExecutor(threads) as pool:
            fits = [pool.submit(fitted, folds, fold) for folds in draws for fold in np.unique(folds)]
        self._folds = [fit.result() for fit in fits]

    def residuals(self, targets: np.ndarray) -> np.ndarray:
        """What the controls, fitted in the other folds, leave of each patient's target."""
        left = np.zeros(targets.shape)
        for fold in self._folds:
            left[fold.test] += fold.adjustment.residuals(targets[~fold.test], targets[fold.test])[1]
        return left / self._draws if self._has_controls else targets

    def predict(self, targets: np.ndarray, together: int = 1) -> np.ndarray:
        """Out-of-fold predictions of those residuals."""
        return self.predict_from(lambda train: targets[train], together)

    def predict_from(self, targets_of: Callable[[np.ndarray], np.ndarray], together: int = 1) -> np.ndarray:
        """The same, for targets that are themselves worked out from a mask of the training patients."""

        def predicted(fold: _Fold) -> np.ndarray:
            train = fold.adjustment.unexplained(targets_of(~fold.test))
            part = np.zeros((len(fold.test), train.shape[1]))
            part[fold.test] = fold.predict(train, [ridge.solve(train, together)[1] for ridge in fold.ridges], together)
            return part

        with ThreadPoolExecutor(self._threads) as pool:
            return np.asarray(sum(pool.map(predicted, self._folds)) / self._draws)

    def permuted(self, targets: np.ndarray, together: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """`predict` and `residuals` together, in float32 and with each penalty chosen by its estimated error.

        A permutation test is exact if the observed targets go through this too.
        """
        predictions, left = np.zeros((2, *targets.shape), np.float32)
        scale = np.float64(targets.std() or 1)
        centred = ((targets - targets.mean(axis=0)) / scale).astype(np.float32)
        for fold in self._folds:
            basis, test_rows = fold.adjustment.basis.astype(np.float32), fold.adjustment.test_rows.astype(np.float32)
            coefficients = basis.T @ (train := centred[~fold.test])
            train -= basis @ coefficients
            left[fold.test] += centred[fold.test] - test_rows @ coefficients
            duals = [ridge.solve_permuted(train, together, exact=False) for ridge in fold.ridges]
            predictions[fold.test] += fold.predict(train, duals, together)
        return predictions * (scale / self._draws), left * (scale / self._draws) if self._has_controls else targets


def _fit(features: np.ndarray, test: np.ndarray, adjustment: Adjustment, components: int | None) -> Ridge:
    if np.isnan(features).any():
        features = Scaling(features[~test]).apply(features)
    train, held_out = adjustment.residuals(features[~test], features[test])
    deviation = np.where(train.any(axis=0), train.std(axis=0), np.inf)
    train /= deviation
    return Ridge(train, held_out / deviation, components=components, removed=adjustment.basis)
