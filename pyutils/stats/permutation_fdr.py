"""False discovery rates from permuted rank statistics, with no approximation of their distribution."""

import numpy as np

from pyutils.stats.permutation import permutation_blocks
from pyutils.stats.rank_tests import centred_ranks

# |z| is counted in bins, so that a billion permuted statistics take no memory. The last bin is open.
BINS_PER_UNIT, BINS = 1024, 16 * 1024


def null_counts(values: np.ndarray, scores: np.ndarray, *, permutations: int, seed: int) -> np.ndarray:
    """`(contrasts, BINS)`: the |z| of `(genes, patients)` against permutations of `(contrasts, patients)`."""
    patients = values.shape[1]
    genes, contrasts = _unit(values), _unit(scores) * np.float32(np.sqrt(patients - 1) * BINS_PER_UNIT)
    counts = np.zeros((len(scores), BINS), np.int64)
    for orders in permutation_blocks(patients, permutations=permutations, seed=seed):
        for histogram, contrast in zip(counts, contrasts, strict=True):
            z = contrast[orders.T] @ genes.T
            histogram += np.bincount(np.abs(z, out=z).clip(0, BINS - 1, out=z).astype(np.intp).ravel(), minlength=BINS)
    return counts


def permutation_q(z: np.ndarray, null: np.ndarray, *, permutations: int) -> np.ndarray:
    """For each z, the lowest ratio of permuted to real discoveries at any threshold that it passes."""
    bins = (np.abs(z) * BINS_PER_UNIT).clip(max=BINS - 1).astype(np.intp)
    real = np.bincount(bins.ravel(), minlength=BINS)[::-1].cumsum()[::-1]
    expected = (1 + null[::-1].cumsum()[::-1]) / (1 + permutations)
    return np.asarray(np.minimum.accumulate(expected / np.maximum(real, 1)).clip(max=1)[bins])


def _unit(values: np.ndarray) -> np.ndarray:
    ranks = centred_ranks(values)
    return np.asarray(ranks / np.linalg.norm(ranks, axis=1, keepdims=True).clip(1e-12), np.float32)
