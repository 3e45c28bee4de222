"""The bootstrap of Spearman's ρ. A resample is a count for each patient, so nothing is sorted twice."""

import math
from functools import cached_property, lru_cache, partial

import numpy as np

from pyutils.stats.correlation import as_columns
from pyutils.stats.estimate import Estimate

BOOTSTRAPS = 2000


def resample_counts(
    patients: int, *, seed: int, clusters: np.ndarray | None = None, resamples: int = BOOTSTRAPS
) -> np.ndarray:
    """`(resamples, patients)`: how often each is drawn. With `clusters`, whole clusters are drawn."""
    if clusters is None:
        return _counts(patients, seed, resamples)
    unit = np.unique(clusters, return_inverse=True)[1]
    return _counts(int(unit.max()) + 1, seed, resamples).T[unit].T


def with_original(counts: np.ndarray) -> np.ndarray:
    """`(1 + resamples, patients)`: the patients as they are, and then each resample."""
    return np.hstack([np.ones_like(counts.T[:, :1]), counts.T]).T


def estimate(scores: np.ndarray) -> Estimate:
    """From the scores in those."""
    return Estimate(float(scores[0]), *percentile_interval(scores[1:]))


@lru_cache(maxsize=4)
def _counts(units: int, seed: int, resamples: int) -> np.ndarray:
    """Each unit's counts lie together in memory, which is how `Ranker` reads them."""
    draws = np.random.default_rng([seed, 1]).integers(units, size=(resamples, units))
    draws += units * np.arange(resamples)[:, None]
    counts = np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape).astype(np.float32, order="F")
    counts.flags.writeable = False
    return counts


def resampled_rho(a: np.ndarray, b: np.ndarray, counts: np.ndarray, *, ranked: bool = True) -> np.ndarray:
    """`correlation.rho` in each resample; 0 where one of the two is constant."""
    return np.asarray(resampled_columns(as_columns(a), as_columns(b), counts, ranked=ranked).mean(axis=1))


def resampled_columns(a: np.ndarray, b: np.ndarray, counts: np.ndarray, *, ranked: bool = False) -> np.ndarray:
    """`(resamples, columns)`: the correlations of matching columns of two `(patients, columns)` arrays."""
    correlation = Ranker(counts).spearman if ranked else partial(_resampled_pearson, counts=counts)
    return np.column_stack([correlation(x, y) for x, y in zip(a.T, b.T, strict=True)])


def _resampled_pearson(x: np.ndarray, y: np.ndarray, counts: np.ndarray) -> np.ndarray:
    x, y = ((values - values.mean()) / (values.std() or 1) for values in (x, y))
    size, *sums = (counts @ np.column_stack([np.ones(len(x)), x, y, x * y, x * x, y * y])).T
    x, y, xy, xx, yy = sums / size
    # What rounding leaves of a constant's variance is none.
    return _correlation(*(np.round(moment, 12) for moment in (xy - x * y, xx - x * x, yy - y * y)))


def _correlation(xy: np.ndarray, xx: np.ndarray, yy: np.ndarray) -> np.ndarray:
    return np.asarray(xy / np.sqrt(np.where(xx * yy > 0, xx * yy, 1))).clip(-1, 1)


def resampled_auc(scores: np.ndarray, positive: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The area under the ROC curve in each resample; one half where it lacks a class."""
    return Ranker(counts).auc(scores, positive)


def percentile_interval(resampled: np.ndarray) -> tuple[float, float]:
    low, high = np.quantile(resampled, [0.025, 0.975])
    return float(low), float(high)


class Ranker:
    """Ranks in each resample, as `(patients, resamples)`. Whole rows of small integers are quick to move and add."""

    def __init__(self, counts: np.ndarray) -> None:
        resamples, patients = counts.shape
        sizes, self._side = counts.sum(axis=1).astype(int), math.isqrt(patients) + 1
        # A last row of zeros pads the running sum to a square.
        self._padded = np.zeros((patients + 1, resamples), np.int16 if sizes.max() < 2**14 else np.int32)
        self._padded[:-1] = self._counts = np.ascontiguousarray(counts.T)
        self._sizes = sizes.astype(self._padded.dtype)

    def rank(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Twice the centred ranks, and their length in each resample."""
        doubled, level, below = self._doubled(values)
        # The squares of N centred ranks sum to (N³ − Σt³) / 12, where t is the size of each tie.
        tied = np.bincount(level) > 1
        ties = (below[1:][tied] - below[:-1][tied]).astype(float)
        squares = self._untied - np.einsum("ij,ij,ij->j", ties, ties, ties) + self._cubes[tied[level]].sum(axis=0)
        return doubled[level].astype(np.float32), np.sqrt(squares.clip(0) / 3).clip(2e-6)

    def spearman(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """ρ in each resample; 0 where one of the two is constant."""
        x, y = (doubled[level].astype(np.float32) for doubled, level, _ in map(self._doubled, (x, y)))
        sums = (np.einsum("ij,ij,ij->j", self._counts, u, v).astype(float) for u, v in ((x, y), (x, x), (y, y)))
        return _correlation(*sums)

    def auc(self, scores: np.ndarray, positive: np.ndarray) -> np.ndarray:
        doubled, level, _ = self._doubled(scores)
        cases = self._counts[positive].astype(float)
        pairs = (drawn := cases.sum(axis=0)) * (self._sizes - drawn)
        return np.asarray(0.5 + np.einsum("ij,ij->j", cases, doubled[level[positive]]) / 2 / np.maximum(pairs, 1))

    @cached_property
    def _cubes(self) -> np.ndarray:
        return np.asarray(np.square(self._counts) * self._counts)

    @cached_property
    def _untied(self) -> np.ndarray:
        return np.asarray(self._sizes.astype(float) ** 3 - self._cubes.sum(axis=0))

    def _doubled(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Twice each distinct value's centred rank; which each patient has; and how many are drawn below each."""
        _, level, sizes = np.unique(values, return_inverse=True, return_counts=True)
        order = np.full(self._side**2, len(values))
        order[1 : len(values) + 1] = np.argsort(level)
        # A running sum within blocks and then across them, because numpy's own would go down one column at a time.
        blocks = self._padded[order].reshape(self._side, self._side, -1)
        for row in range(1, self._side):
            blocks[:, row] += blocks[:, row - 1]
        blocks[1:] += np.cumsum(blocks[:-1, -1], axis=0, dtype=blocks.dtype)[:, None]
        below = blocks.reshape(self._side**2, -1)[np.append(0, np.cumsum(sizes))]
        doubled = below[1:] + below[:-1]
        doubled -= self._sizes
        return doubled, level, below
