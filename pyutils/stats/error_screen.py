"""Estimates of ridge's leave-one-out errors that need no product with the basis.

With targets y, fitted values g and each patient's weight w, the error is Σ w (y − g)². Write w = w̄ + δ. Then it is

    w̄ ‖y − g‖²  +  Σ δ y² / w  +  a small remainder,

and the first two terms follow from the projection of y alone. The remainder's mean and spread are measured once, on
random targets.
"""

import numpy as np

PROBES = 48
# The margin of an estimate, in standard deviations of the remainder.
DEVIATIONS = 4


class ErrorScreen:
    """Targets are `(patients, targets)` in float32, and free of whatever was regressed out of the features."""

    def __init__(self, basis: np.ndarray, unfitted: np.ndarray, weights: np.ndarray, removed: np.ndarray) -> None:
        """`unfitted` is `(penalties, directions)`, `weights` `(penalties, patients)`, and `removed` a basis too."""
        self._basis, self._unfitted, self._weights = basis, unfitted, weights
        # Where the basis spans all that a target can be, nothing lies outside it but rounding error.
        self._complete = basis.shape[1] + removed.shape[1] >= len(basis)
        inverse = np.divide(1, weights, out=np.zeros_like(weights), where=weights > 0)
        self._usual = (np.count_nonzero(weights, axis=1) / inverse.sum(axis=1))[:, None]
        self._by_patient = np.where(weights > 0, 1 - self._usual * inverse, 0).astype(np.float32)
        probes = np.random.default_rng(0).standard_normal((len(basis), PROBES))
        probes = (probes - removed @ (removed.T @ probes)).astype(np.float32)
        projected = basis.T @ probes
        exact = np.array([self.exact(at, probes, projected) for at in range(len(unfitted))])
        estimate, length, fit = self._terms(probes, projected)
        remainder = (exact - estimate) / length
        self._bias, self._spread = remainder.mean(axis=1)[:, None], remainder.std(axis=1)[:, None]
        self._fit = (fit / length).mean(axis=1)[:, None]

    def estimate(self, targets: np.ndarray, projected: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`(penalties, targets)` errors and their margins, which widen for targets that are fitted unusually well."""
        estimate, length, fit = self._terms(targets, projected)
        wider = np.sqrt(np.maximum(fit / length.clip(1e-30) / self._fit, 1))
        return estimate + self._bias * length, DEVIATIONS * self._spread * length * wider

    def exact(self, penalty: int, targets: np.ndarray, projected: np.ndarray) -> np.ndarray:
        """`(targets,)` errors."""
        unfitted = self._unfitted[penalty, :, None]
        if self._complete:
            residuals = self._basis @ (projected * unfitted.astype(np.float32))
        else:
            residuals = targets - self._basis @ (projected * (1 - unfitted).astype(np.float32))
        return np.asarray(self._weights[penalty] @ np.square(residuals))

    def _terms(self, targets: np.ndarray, projected: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The estimate, ‖y‖² and ‖g‖²."""
        squares, inside = np.square(targets), np.square(projected, dtype=float)
        within = inside.sum(axis=0)
        length = within if self._complete else squares.sum(axis=0, dtype=float)
        unexplained, fit = np.vsplit(np.square(np.vstack([self._unfitted, 1 - self._unfitted])) @ inside, 2)
        return self._usual * (unexplained + (length - within)) + self._by_patient @ squares, length, fit
