"""Spearman's ρ for many columns at once, and its bootstrap interval."""

import numpy as np
from scipy.stats import rankdata

BOOTSTRAPS = 2000


def spearman(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """ρ between matching columns of two `(patients, columns)` arrays; 0 where a column is constant."""
    return pearson(rankdata(a, axis=0), rankdata(b, axis=0))


def pearson(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    a, b = a - a.mean(axis=0), b - b.mean(axis=0)
    scale = np.sqrt(np.einsum("ij,ij->j", a, a) * np.einsum("ij,ij->j", b, b))
    return np.asarray(np.einsum("ij,ij->j", a, b) / np.where(scale > 0, scale, 1))


def spearman_interval(a: np.ndarray, b: np.ndarray, *, seed: int) -> tuple[float, float]:
    """The 95% percentile interval of ρ between two `(patients,)` arrays, resampling patients."""
    draws = np.random.default_rng([seed, 1]).integers(len(a), size=(BOOTSTRAPS, len(a)))
    rho = np.concatenate([spearman(a[block.T], b[block.T]) for block in np.array_split(draws, 8)])
    low, high = np.quantile(rho, [0.025, 0.975])
    return float(low), float(high)
