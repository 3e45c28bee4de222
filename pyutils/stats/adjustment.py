"""Remove from variables what control columns explain of them, by least squares."""

import numpy as np

from pyutils.stats.ridge import decompose, fit_scaling


class Adjustment:
    """For `(patients, columns)` numeric controls and, if given, a group for each patient.

    Past a quarter as many numeric controls as patients, that many of their principal components stand for them.
    """

    def __init__(self, numeric: np.ndarray, groups: np.ndarray | None = None) -> None:
        patients = len(numeric)
        scores, _ = decompose(fit_scaling(numeric).apply(numeric))
        self.components = patients // 4 if scores.shape[1] > patients // 4 else None
        indicators = np.empty((patients, 0)) if groups is None else groups[:, None] == np.unique(groups)
        design = np.hstack([np.ones((patients, 1)), indicators, scores[:, : self.components]])
        basis, singular, _ = np.linalg.svd(design, full_matrices=False)
        self._basis = basis[:, singular > 1e-8 * singular[0]]
        self.freedom = patients - self._basis.shape[1]

    def residuals(self, values: np.ndarray) -> np.ndarray:
        """Of `(patients, columns)`. What is only rounding error is set to 0, or scaling would make a signal of it."""
        centred = values - values.mean(axis=0)
        left = centred - self._basis @ (self._basis.T @ centred)
        return np.where(np.abs(left) > 1e-9 * np.abs(centred).max(axis=0), left, 0)
