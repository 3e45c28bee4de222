"""Permutation tests of cross-validated predictions."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.stats import rankdata

from pyutils.stats.correlation import pearson

# Large enough for fast matrix products, small enough to stay in the processor's cache.
BLOCK = 256


def permutation_blocks(patients: int, *, permutations: int, seed: int) -> Iterator[np.ndarray]:
    """`(patients, block)` orderings. A longer run starts with the permutations of a shorter one."""
    rng = np.random.default_rng([seed, 2])
    for start in range(0, permutations, BLOCK):
        yield rng.permuted(np.tile(np.arange(patients), (min(BLOCK, permutations - start), 1)), axis=1).T


def null_spearman(
    predict: Callable[[np.ndarray], np.ndarray], target: np.ndarray, *, permutations: int, seed: int
) -> np.ndarray:
    """ρ for each permutation of the `(patients,)` target, with the whole of `predict` run again on it."""
    ranks = rankdata(target)
    blocks = permutation_blocks(len(target), permutations=permutations, seed=seed)
    return np.concatenate([pearson(rankdata(predict(target[order]), axis=0), ranks[order]) for order in blocks])


def p_value(observed: float, null: np.ndarray) -> float:
    """One-sided, counting the observed value as one of the permutations."""
    # ρ takes discrete values, and an equal one must count whatever its rounding.
    return float((1 + np.count_nonzero(null >= observed - 1e-12)) / (1 + len(null)))
