"""Permutation tests of cross-validated predictions."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from scipy.stats import rankdata

from pyutils.stats.correlation import pearson

# Large enough for fast matrix products, small enough to stay in the processor's cache.
BLOCK = 256

Transform = Callable[[np.ndarray], np.ndarray]


def permutation_blocks(
    patients: int, *, permutations: int, seed: int, strata: np.ndarray | None = None
) -> Iterator[np.ndarray]:
    """`(patients, block)` orderings, within `strata` if given. A longer run starts with those of a shorter one."""
    rng = np.random.default_rng([seed, 2])
    for start in range(0, permutations, BLOCK):
        size = min(BLOCK, permutations - start)
        if strata is None:
            yield rng.permuted(np.tile(np.arange(patients), (size, 1)), axis=1).T
        else:
            codes = np.unique(strata, return_inverse=True)[1]
            orders = np.empty((patients, size), int)
            orders[np.argsort(codes, kind="stable")] = np.argsort(codes + rng.random((size, patients)), axis=1).T
            yield orders


def null_spearman(
    predict: Transform,
    target: np.ndarray,
    *,
    permutations: int,
    seed: int,
    strata: np.ndarray | None = None,
    truth: Transform | None = None,
) -> np.ndarray:
    """ρ for each permutation of the `(patients,)` target, with all of `predict` run again on it.

    Predictions are scored against the permuted target, or against what `truth` makes of it.
    """
    ranks, null = rankdata(target), []
    for order in permutation_blocks(len(target), permutations=permutations, seed=seed, strata=strata):
        shuffled = target[order]
        null.append(
            pearson(_column_ranks(predict(shuffled)), _column_ranks(truth(shuffled)) if truth else ranks[order])
        )
    return np.concatenate(null)


def p_value(observed: float, null: np.ndarray) -> float:
    """One-sided, counting the observed value as one of the permutations."""
    # ρ takes discrete values, and an equal one must count whatever its rounding.
    return float((1 + np.count_nonzero(null >= observed - 1e-12)) / (1 + len(null)))


def maximum_p(observed: Sequence[float], nulls: Sequence[np.ndarray]) -> float:
    """The p-value of the best of several scores, given that it was chosen for being the best."""
    return p_value(max(observed), np.max(nulls, axis=0))


def _column_ranks(values: np.ndarray) -> np.ndarray:
    """`rankdata` along the first axis. Without ties a quicksort does it in a third of the time."""
    rows = np.ascontiguousarray(values.T)
    order = np.argsort(rows, axis=1)
    if not np.diff(np.take_along_axis(rows, order, axis=1), axis=1).all():
        return np.asarray(rankdata(rows, axis=1).T)
    ranks = np.empty(rows.shape)
    np.put_along_axis(ranks, order, np.arange(1.0, len(values) + 1), axis=1)
    return ranks.T
