"""Nested ridge regression for many targets at once.

Equal to median imputation, standardisation, optional PCA and scikit-learn's `RidgeCV`, fitted in each training fold.
The features are decomposed once per fold; every target, permuted or not, then costs only matrix products.
"""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pyutils.stats.error_screen import ErrorScreen

PENALTIES = np.logspace(-2, 6, 17)
# Leave-one-out errors that float32 puts closer than this are computed again in float64.
CLOSE_CALL = 3e-5
# With fewer directions than this, working out every error costs little.
FEWEST_TO_SCREEN = 64
# From this many, held-out patients are scored through V, at a tenth of the cost. Fewer may be classes, whose
# predictions nearly tie: there another order of the same products would move ρ in its fourth decimal.
MANY_FEATURES = 128

# `(patients, features)`, or one such array for each fold if the features were themselves learned by fold.
Features = np.ndarray | Mapping[int, np.ndarray]


class Scaling:
    """Imputation and standardisation, from `(patients, features)` with NaN where a value is missing.

    A feature that does not vary there gets an infinite deviation.
    """

    def __init__(self, train: np.ndarray) -> None:
        self._train, filled = train, train
        if (missing := np.isnan(train)).any():
            self.median = np.nanmedian(np.where(missing.all(axis=0), 0, train), axis=0)
            filled = np.where(missing, self.median, train)
        self.mean, deviation = filled.mean(axis=0), filled.std(axis=0)
        self.deviation = np.where(deviation > len(train) * np.finfo(float).eps * np.abs(self.mean), deviation, np.inf)

    @cached_property
    def median(self) -> np.ndarray:
        """Seldom needed. A sort is several times faster than the selection that `np.median` makes."""
        middle = [(len(self._train) - 1) // 2, len(self._train) // 2]
        return np.asarray(np.sort(np.ascontiguousarray(self._train.T))[:, middle].mean(axis=1))

    def apply(self, features: np.ndarray) -> np.ndarray:
        filled = np.where(missing, self.median, features) if (missing := np.isnan(features)).any() else features
        return np.asarray((filled - self.mean) / self.deviation)


def decompose(centred: np.ndarray, *, components: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """U and S² of X = U S Vᵀ, largest first and without the zeros."""
    return _decomposed(centred, centred[:0], components)[:2]


def _decomposed(
    centred: np.ndarray, others: np.ndarray, components: int | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The same, and Z Xᵀ U for the rows Z of `others`. All is worked out in the smaller dimension."""
    patients, features = centred.shape
    wide = features > patients
    eigenvalues, vectors = np.linalg.eigh(centred @ centred.T if wide else centred.T @ centred)
    eigenvalues, vectors = eigenvalues[::-1], vectors[:, ::-1]
    rank = int(np.sum(eigenvalues > eigenvalues.max(initial=0) * patients * np.finfo(float).eps))
    rank = min(rank, patients - 1, components or rank)
    eigenvalues, vectors = eigenvalues[:rank], np.ascontiguousarray(vectors[:, :rank])
    basis = vectors if wide else centred @ (vectors / np.sqrt(eigenvalues))
    if wide or features < MANY_FEATURES:
        return basis, eigenvalues, others @ centred.T @ basis
    return basis, eigenvalues, others @ vectors * np.sqrt(eigenvalues)


class Ridge:
    """Everything about a training set that does not depend on its targets.

    `removed` is an orthonormal basis of what was regressed out of features and targets, if that is more than the mean.
    The predictions for the `held_out` patients are `scores @ D`.
    """

    def __init__(
        self,
        standardised: np.ndarray,
        held_out: np.ndarray | None = None,
        *,
        components: int | None = None,
        removed: np.ndarray | None = None,
    ) -> None:
        others = standardised[:0] if held_out is None else held_out
        self.basis, self._eigenvalues, self.scores = _decomposed(standardised, others, components)
        self._unfitted = PENALTIES[:, None] / (self._eigenvalues + PENALTIES[:, None])
        self._removed = np.full((len(self.basis), 1), len(self.basis) ** -0.5) if removed is None else removed
        unpenalised = np.square(self._removed).sum(axis=1)
        total = unpenalised + (1 - self._unfitted) @ np.square(self.basis).T
        # A patient whom the controls fit exactly, such as a site's only one, says nothing about the penalty.
        self._loo_weights = np.where(unpenalised > 1 - 1e-9, np.inf, 1 - total) ** -2

    def solve(self, targets: np.ndarray, together: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """For `(patients, targets)`: each one's best leave-one-out penalty, and D such that its weights are Xᵀ U D.

        Each run of `together` columns shares one penalty, as the classes of one target do.
        """
        centred = targets - targets.mean(axis=0)
        projected = self.basis.T @ centred
        outside = centred - self.basis @ projected

        def errors(basis: np.ndarray, inside: np.ndarray, rest: np.ndarray) -> np.ndarray:
            return _summed(self._loo_errors(basis, inside, rest), together)

        chosen, unsure = np.zeros(targets.shape[1] // together, int), np.ones(targets.shape[1] // together, bool)
        # Choosing the penalty is nine tenths of the work, and float32 nearly always settles it in half the time.
        if targets.shape[1] > 32:
            scale = np.abs(centred).max() or 1
            rough = errors(self._single_basis, projected / scale, outside / scale)
            chosen, unsure = rough.argmin(axis=0), (rough <= rough.min(axis=0) * (1 + CLOSE_CALL)).sum(axis=0) != 1
        again = unsure.repeat(together)
        chosen[unsure] = errors(self.basis, projected[:, again], outside[:, again]).argmin(axis=0)
        penalties = PENALTIES[chosen].repeat(together)
        return penalties, projected / (self._eigenvalues[:, None] + penalties)

    def fitted_squares(self, dual: np.ndarray) -> np.ndarray:
        """For each target of such a D, the sum of its squared fitted values."""
        return np.asarray(np.square(self._eigenvalues).astype(dual.dtype) @ np.square(dual))

    def left_out(self, targets: np.ndarray, penalty: float) -> np.ndarray:
        """Each patient's `(patients, targets)` predictions by the fit, with one of `PENALTIES`, to all the others."""
        at, centred = int(np.flatnonzero(penalty == PENALTIES)[0]), targets - targets.mean(axis=0)
        fitted = self.basis @ ((self.basis.T @ centred) * (1 - self._unfitted[at, :, None]))
        return np.asarray(targets - (centred - fitted) * np.sqrt(self._loo_weights[at, :, None]))

    def solve_permuted(self, targets: np.ndarray, together: int = 1, *, exact: bool = True) -> np.ndarray:
        """D alone, for a block of permuted targets, in float32 and with few leave-one-out errors worked out in full.

        Each error is first estimated, at no cost beyond the projection. Only the penalties whose estimates are too
        close to the best one's are then compared exactly. If not `exact`, the best estimate decides.
        """
        if self.basis.shape[1] < FEWEST_TO_SCREEN:
            return self._solve_narrow(targets - targets.mean(axis=0), together)
        centred = np.subtract(
            targets, targets.mean(axis=0), out=np.empty(targets.shape, np.float32), casting="same_kind"
        )
        scale = np.abs(centred[:, :together]).max() or 1
        centred /= scale
        projected = self._single_basis.T @ centred
        estimate, margin = (_summed(part, together) for part in self._screen.estimate(centred, projected))
        close = estimate - margin <= (estimate + margin).min(axis=0)
        errors, contested = np.where(close, estimate, np.inf), exact & (close.sum(axis=0) > 1)
        for at in np.flatnonzero((close & contested).any(axis=1)):
            columns = (wanted := close[at] & contested).repeat(together)
            errors[at, wanted] = _summed(
                self._screen.exact(int(at), centred[:, columns], projected[:, columns])[None], together
            )
        penalties = PENALTIES[errors.argmin(axis=0)].repeat(together).astype(np.float32)
        return np.asarray(projected * (np.float32(scale) / (self._eigenvalues.astype(np.float32)[:, None] + penalties)))

    def _solve_narrow(self, centred: np.ndarray, together: int) -> np.ndarray:
        """With few features, each error is a small quadratic form, and no patient's residual need be written out."""
        projected, (weighted, grams) = self.basis.T @ centred, self._narrow_terms
        fitted = (1 - self._unfitted)[:, :, None] * projected
        crossed = (weighted.reshape(-1, len(centred)) @ centred).reshape(fitted.shape)
        errors = self._loo_weights @ np.square(centred) + (fitted * (grams @ fitted - 2 * crossed)).sum(axis=1)
        penalties = PENALTIES[_summed(errors, together).argmin(axis=0)].repeat(together)
        return np.asarray(projected / (self._eigenvalues[:, None] + penalties))

    @cached_property
    def _single_basis(self) -> np.ndarray:
        return self.basis.astype(np.float32)

    @cached_property
    def _narrow_terms(self) -> tuple[np.ndarray, np.ndarray]:
        """Uᵀ W and Uᵀ W U, for each penalty's weights W."""
        weighted = self._loo_weights[:, None, :] * self.basis.T
        return np.ascontiguousarray(weighted), weighted @ self.basis

    @cached_property
    def _screen(self) -> ErrorScreen:
        return ErrorScreen(self._single_basis, self._unfitted, self._loo_weights, self._removed)

    def _loo_errors(self, basis: np.ndarray, projected: np.ndarray, outside: np.ndarray) -> np.ndarray:
        """`(penalties, targets)`, in the precision of `basis`. Residuals are sums of small terms, not differences."""
        projected, outside, unfitted, weights = (
            values.astype(basis.dtype, order="C") for values in (projected, outside, self._unfitted, self._loo_weights)
        )
        errors = []
        # A few targets go through all penalties in one product, and many through one penalty at a time.
        for some in np.array_split(np.arange(len(PENALTIES)), min(1 + projected.shape[1] // 4, len(PENALTIES))):
            shrunk = projected[:, None] * unfitted[some].T[:, :, None]
            residuals = np.tensordot(basis, shrunk, 1)
            residuals += outside[:, None]
            errors.append((weights[some, None] @ np.square(residuals, out=residuals).swapaxes(0, 1))[:, 0])
        return np.vstack(errors)


def _summed(errors: np.ndarray, together: int) -> np.ndarray:
    """`(penalties, targets)` from `(penalties, columns)`."""
    return np.asarray(errors.reshape(len(errors), errors.shape[1] // together, together).sum(axis=2))


def of_fold(features: Features, fold: int) -> np.ndarray:
    """Everyone's features, as they are when that fold is tested."""
    return np.asarray(features[fold] if isinstance(features, Mapping) else features, dtype=float)


class CrossValidatedRidge:
    """Out-of-fold predictions from fixed `(patients, features)` and a fold number for each patient."""

    def __init__(
        self, features: Features, folds: np.ndarray, *, components: int | None = None, threads: int = 1
    ) -> None:
        def fitted(fold: int) -> tuple[np.ndarray, Ridge, np.ndarray]:
            test, values = folds == fold, of_fold(features, fold)
            scaling = Scaling(train := values[~test])
            # Patients with equal features must tie exactly, which a matrix product's rounding does not promise.
            distinct, which = _distinct_rows(scaling.apply(values[test]))
            return test, Ridge(scaling.apply(train), distinct, components=components), which

        with ThreadPoolExecutor(threads) as pool:
            self._folds = list(pool.map(fitted, np.unique(folds)))

    def predict(self, targets: np.ndarray, together: int = 1) -> np.ndarray:
        """`(patients, targets)` in and out. A patient's prediction never depends on a target in its own fold."""
        predictions = np.empty(targets.shape)
        for test, ridge, which in self._folds:
            train = targets[~test]
            predictions[test] = (ridge.scores @ ridge.solve(train, together)[1] + train.mean(axis=0))[which]
        return predictions

    def predict_permuted(self, targets: np.ndarray, together: int = 1) -> np.ndarray:
        """The same by `Ridge.solve_permuted`."""
        predictions = np.empty(targets.shape)
        for test, ridge, which in self._folds:
            dual = ridge.solve_permuted(train := targets[~test], together)
            predictions[test] = (ridge.scores.astype(dual.dtype, copy=False) @ dual + train.mean(axis=0))[which]
        return predictions


def _distinct_rows(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Those rows, and the position among them of each of the `values`."""
    first: dict[bytes, int] = {}
    rows, which = np.unique(
        [first.setdefault((row + 0.0).tobytes(), at) for at, row in enumerate(values)], return_inverse=True
    )
    return values[rows], which


@dataclass(frozen=True)
class LinearModel:
    """A ridge fit in the features' own units."""

    penalty: float
    intercept: float
    weights: np.ndarray
    median: np.ndarray

    def predict(self, features: np.ndarray) -> np.ndarray:
        return np.asarray(np.where(np.isnan(features), self.median, features) @ self.weights + self.intercept)


def tile_scores(embeddings: np.ndarray, weights: Sequence[np.ndarray], intercepts: Sequence[float]) -> np.ndarray:
    """`(tiles, models)`: what several linear models predict for a slide's tiles, none of whose values is missing."""
    matrix = np.array(weights, float).T
    blocks = np.array_split(embeddings, len(embeddings) // 256 + 1)
    return np.asarray(np.vstack([block @ matrix for block in blocks]) + intercepts)


class WholeRidge:
    """Ridge on all of `(patients, features)`, decomposed once for any number of targets."""

    def __init__(self, features: np.ndarray, *, components: int | None = None) -> None:
        self._scaling = Scaling(features)
        self._standardised = self._scaling.apply(features)
        self._ridge = Ridge(self._standardised, components=components)

    def fit(self, targets: np.ndarray, together: int = 1) -> list[LinearModel]:
        """One model for each column of `(patients, targets)`."""
        scaling, (penalties, dual) = self._scaling, self._ridge.solve(targets, together)
        weights = np.linalg.multi_dot([dual.T, self._ridge.basis.T, self._standardised]) / scaling.deviation
        return [
            LinearModel(float(penalty), float(mean - scaling.mean @ row), row, scaling.median)
            for row, mean, penalty in zip(weights, targets.mean(axis=0), penalties, strict=True)
        ]

    def left_out(self, targets: np.ndarray, penalty: float) -> np.ndarray:
        """How far above their own mean the others' fit would put each patient."""
        others_mean = (targets.sum(axis=0) - targets) / (len(targets) - 1)
        return np.asarray(self._ridge.left_out(targets, penalty) - others_mean)
