"""Partial Spearman correlation, by the residuals of ranks."""

import numpy as np
from scipy.linalg import orth

from pyutils.stats.correlation import pearson
from pyutils.stats.rank_tests import centred_ranks, correlation_p

MIN_FREEDOM = 5


def rank_basis(confounders: np.ndarray) -> np.ndarray:
    """`(patients, rank)`, orthonormal, from `(confounders, patients)`."""
    return np.asarray(orth(centred_ranks(confounders).T))


def partial_spearman(feature: np.ndarray, axes: np.ndarray, basis: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """ρ and p of `(patients,)` with each of `(axes, patients)`, given the confounders' `rank_basis`.

    None if the confounders leave nothing of the feature, or too few degrees of freedom.
    """
    ranks = centred_ranks(np.vstack([feature, axes])).T
    residuals = ranks - basis @ (basis.T @ ranks)
    residuals *= np.linalg.norm(residuals, axis=0) > 1e-8 * np.linalg.norm(ranks, axis=0)
    freedom = len(feature) - 2 - basis.shape[1]
    if freedom < MIN_FREEDOM or not residuals[:, 0].any():
        return None
    rho = pearson(np.repeat(residuals[:, :1], len(axes), axis=1), residuals[:, 1:]).clip(-1, 1)
    return rho, correlation_p(rho, freedom=freedom)
