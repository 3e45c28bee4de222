"""Spearman's ρ for many columns at once."""

import numpy as np
from scipy.stats import rankdata


def spearman(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """ρ between matching columns of two `(patients, columns)` arrays; 0 where a column is constant."""
    return pearson(rankdata(a, axis=0), rankdata(b, axis=0))


def rho(a: np.ndarray, b: np.ndarray) -> float:
    """The same for two `(patients,)` arrays."""
    return float(spearman(a[:, None], b[:, None])[0])


def pearson(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    a, b = a - a.mean(axis=0), b - b.mean(axis=0)
    scale = np.sqrt(np.einsum("ij,ij->j", a, a) * np.einsum("ij,ij->j", b, b))
    return np.asarray(np.einsum("ij,ij->j", a, b) / np.where(scale > 0, scale, 1))
