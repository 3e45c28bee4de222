"""Permutation tests of cross-validated predictions."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
from scipy.special import ndtri

# Large enough for fast matrix products, small enough to stay in the processor's cache.
BLOCK = 256
# A test may stop when this many permutations have reached its score. Its p is then known to within a tenth.
ENOUGH_HITS = 100
# A score this many standard deviations above the mean of its null is one that further draws would hardly reach.
OUT_OF_REACH = 4
# A test that is still open after this many times its fewest draws knows its p well enough.
MOST_ROUNDS = 4
# ρ takes discrete values, and an equal one must count whatever its rounding.
EQUAL = 1e-12

Transform = Callable[[np.ndarray], np.ndarray]


def permutation_blocks(
    patients: int, *, permutations: int, seed: int | np.random.Generator, strata: np.ndarray | None = None
) -> Iterator[np.ndarray]:
    """`(patients, block)` orderings, within `strata` if given. A longer run starts with those of a shorter one."""
    rng = seed if isinstance(seed, np.random.Generator) else np.random.default_rng([seed, 2])
    for start in range(0, permutations, BLOCK):
        size = min(BLOCK, permutations - start)
        if strata is None:
            yield rng.permuted(np.tile(np.arange(patients), (size, 1)), axis=1).T
        else:
            codes = np.unique(strata, return_inverse=True)[1]
            orders = np.empty((patients, size), int)
            orders[np.argsort(codes, kind="stable")] = np.argsort(codes + rng.random((size, patients)), axis=1).T
            yield orders


def shuffles(
    patients: int, *, count: int, seed: int | np.random.Generator, strata: np.ndarray | None = None
) -> np.ndarray:
    """The same orderings all at once, as `(count, patients)`."""
    return np.hstack(list(permutation_blocks(patients, permutations=count, seed=seed, strata=strata))).T


def sign_blocks(patients: int, *, permutations: int, seed: int) -> Iterator[np.ndarray]:
    """`(patients, block)` random signs."""
    rng = np.random.default_rng([seed, 3])
    for start in range(0, permutations, BLOCK):
        yield 2.0 * rng.integers(2, size=(min(BLOCK, permutations - start), patients)).T - 1


def p_value(observed: float, null: np.ndarray) -> float:
    """One-sided, counting the observed value as one of the permutations."""
    return float((1 + np.count_nonzero(null >= observed - EQUAL)) / (1 + len(null)))


def until_certain(
    blocks: Iterable[np.ndarray], observed: float, *, fewest: int | None = None, weights: np.ndarray | None = None
) -> np.ndarray:
    """Besag and Clifford's rule: the draws of a null, up to the one that would make `ENOUGH_HITS`.

    `p_value` of what is left is valid. A block is `(draws,)`, or `(draws, parts)` whose weighted mean is the score.
    After the `fewest` draws, a score that is out of their reach ends it too, and `MOST_ROUNDS` of them end any.
    """
    drawn: list[np.ndarray] = []
    scores = np.empty(0)
    for block in blocks:
        drawn.append(block)
        scores = np.append(scores, np.average(block.reshape(len(block), -1), axis=1, weights=weights))
        hits = np.flatnonzero(scores >= observed - EQUAL)
        if len(hits) >= ENOUGH_HITS:
            return np.concatenate(drawn)[: hits[ENOUGH_HITS - 1]]
        out_of_reach = not len(hits) and observed > scores.mean() + OUT_OF_REACH * scores.std()
        if fewest and len(scores) >= fewest * (1 if out_of_reach else MOST_ROUNDS):
            break
    return np.concatenate(drawn)


def normal_grid(strata: np.ndarray) -> np.ndarray:
    """`(patients,)`: for each stratum, the normal quantiles that its patients share out, rising in their order."""
    grid = np.empty(len(strata))
    for stratum in np.unique(strata):
        size = np.count_nonzero(members := strata == stratum)
        grid[members] = ndtri((np.arange(size) + 0.5) / size)
    return grid


def normal_scores(values: np.ndarray, strata: np.ndarray, *, ties: np.ndarray) -> np.ndarray:
    """Each column of `(patients, columns)` as a permutation of `normal_grid`. Random `ties` order equal values."""
    grid, scores = normal_grid(strata), np.empty(values.shape)
    for stratum in np.unique(strata):
        members = strata == stratum
        order = np.lexsort((ties[members].T, values[members].T))
        scores[members] = grid[members][np.argsort(order, axis=1)].T
    return scores
