"""Logistic regression on a column or two. A study fits thousands, which is too slow with statsmodels."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

MOST_STEPS, TOLERANCE = 100, 1e-10
# Of a step, in log odds. Newton's method can overshoot from far away.
LONGEST_STEP = 2


class Logistic(NamedTuple):
    coefficients: np.ndarray
    errors: np.ndarray  # NaN if the likelihood has no maximum


def fit_logistic(
    design: np.ndarray, flags: np.ndarray, *, offset: np.ndarray | float = 0, penalty: float = 0
) -> Logistic:
    """Maximise the likelihood of `(patients,)` flags, less `penalty` times half the coefficients' squared length."""
    coefficients, ridge = np.zeros(design.shape[1]), penalty * np.eye(design.shape[1])
    for _ in range(MOST_STEPS):
        expected = expit(design @ coefficients + offset)
        information = design.T @ (design * (expected * (1 - expected))[:, None]) + ridge
        if np.linalg.matrix_rank(information) < len(information):
            break
        step = np.linalg.solve(information, (flags - expected) @ design - ridge @ coefficients)
        coefficients += step / max(np.abs(step).max() / LONGEST_STEP, 1)
        if np.abs(step).max() < TOLERANCE:
            return Logistic(coefficients, np.sqrt(np.diag(np.linalg.inv(information))))
    return Logistic(coefficients, np.full(len(coefficients), np.nan))
