"""Correlations of many columns at once."""

import numpy as np

from pyutils.stats.rank_tests import centred_ranks


def spearman(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """ρ between matching columns of two `(patients, columns)` arrays; 0 where a column is constant."""
    return pearson(*(centred_ranks(np.ascontiguousarray(values.T)).T for values in (a, b)))


def rho(a: np.ndarray, b: np.ndarray, *, ranked: bool = True) -> float:
    """Of two `(patients,)` arrays, or the mean over the columns of two matrices. Pearson's r if not `ranked`."""
    return float((spearman if ranked else pearson)(as_columns(a), as_columns(b)).mean())


def as_columns(values: np.ndarray) -> np.ndarray:
    return values.reshape(len(values), -1)


def auc(scores: np.ndarray, positive: np.ndarray) -> np.ndarray:
    """The area under the ROC curve for matching columns of `(patients, columns)` scores and flags."""
    ranks, cases = column_ranks(scores) - (len(scores) + 1) / 2, positive.sum(axis=0)
    return np.asarray(0.5 + np.einsum("ij,ij->j", ranks, positive) / np.maximum(cases * (len(scores) - cases), 1))


def pearson(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    a, b = a - a.mean(axis=0), b - b.mean(axis=0)
    scale = np.sqrt(np.einsum("ij,ij->j", a, a) * np.einsum("ij,ij->j", b, b))
    return np.asarray(np.einsum("ij,ij->j", a, b) / np.where(scale > 0, scale, 1))


def column_ranks(values: np.ndarray) -> np.ndarray:
    """Ranks from 1 along the first axis. Ties share their mean rank."""
    return np.asarray(centred_ranks(np.ascontiguousarray(values.T)).T + (len(values) + 1) / 2)
