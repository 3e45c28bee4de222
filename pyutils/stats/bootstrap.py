"""The bootstrap of Spearman's ρ. A resample is a count for each patient, so nothing is sorted twice."""

from functools import lru_cache

import numpy as np

from pyutils.stats.correlation import as_columns
from pyutils.stats.estimate import Estimate

BOOTSTRAPS = 2000
# With this few distinct values, a matrix product counts them quicker than a running sum over the patients.
FEW_LEVELS = 100


def resample_counts(
    patients: int, *, seed: int, clusters: np.ndarray | None = None, resamples: int = BOOTSTRAPS
) -> np.ndarray:
    """`(resamples, patients)`: how often each is drawn. With `clusters`, whole clusters are drawn."""
    if clusters is None:
        return _counts(patients, seed, resamples)
    unit = np.unique(clusters, return_inverse=True)[1]
    return _counts(int(unit.max()) + 1, seed, resamples)[:, unit]


def with_original(counts: np.ndarray) -> np.ndarray:
    """`(1 + resamples, patients)`: the patients as they are, and then each resample."""
    return np.vstack([np.ones_like(counts[:1]), counts])


def estimate(scores: np.ndarray) -> Estimate:
    """From the scores in those."""
    return Estimate(float(scores[0]), *percentile_interval(scores[1:]))


@lru_cache(maxsize=4)
def _counts(units: int, seed: int, resamples: int) -> np.ndarray:
    draws = np.random.default_rng([seed, 1]).integers(units, size=(resamples, units))
    draws += units * np.arange(resamples)[:, None]
    counts = np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape).astype(np.float32)
    counts.flags.writeable = False
    return counts


def resampled_rho(a: np.ndarray, b: np.ndarray, counts: np.ndarray, *, ranked: bool = True) -> np.ndarray:
    """`correlation.rho` in each resample; 0 where one of the two is constant."""
    return np.asarray(resampled_columns(as_columns(a), as_columns(b), counts, ranked=ranked).mean(axis=1))


def resampled_columns(a: np.ndarray, b: np.ndarray, counts: np.ndarray, *, ranked: bool = False) -> np.ndarray:
    """`(resamples, columns)`: the correlations of matching columns of two `(patients, columns)` arrays."""
    correlation = _resampled_spearman if ranked else _resampled_pearson
    return np.column_stack([correlation(x, y, counts) for x, y in zip(a.T, b.T, strict=True)])


def _resampled_spearman(x: np.ndarray, y: np.ndarray, counts: np.ndarray) -> np.ndarray:
    x, y = resampled_ranks(x, counts), resampled_ranks(y, counts)
    return _correlation(*(np.einsum("ij,ij,ij->i", counts, u, v).astype(float) for u, v in ((x, y), (x, x), (y, y))))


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
    first = counts * positive
    pairs = first.sum(axis=1, dtype=float) * (counts - first).sum(axis=1)
    return np.asarray(0.5 + np.vecdot(first, resampled_ranks(scores, counts), dtype=float) / np.maximum(pairs, 1))


def percentile_interval(resampled: np.ndarray) -> tuple[float, float]:
    low, high = np.quantile(resampled, [0.025, 0.975])
    return float(low), float(high)


def resampled_ranks(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """`(resamples, patients)`: each patient's rank in the resample, less the mean rank."""
    _, level, sizes = np.unique(values, return_inverse=True, return_counts=True)
    if len(sizes) <= FEW_LEVELS:
        drawn = counts @ (level[:, None] == np.arange(len(sizes))).astype(counts.dtype)
        below = np.cumsum(drawn, axis=1)
        return np.asarray((below - (drawn + below[:, -1:]) / 2).take(level, axis=1))
    below = np.cumsum(counts.take(np.argsort(values, kind="stable"), axis=1), axis=1)
    if len(sizes) == len(values):
        return np.asarray(below.take(level, axis=1) - (counts + below[:, -1:]) / 2)
    below = np.hstack([np.zeros((len(counts), 1), counts.dtype), below])
    end = np.cumsum(sizes)[level]
    return np.asarray((below.take(end - sizes[level], axis=1) + below.take(end, axis=1) - below[:, -1:]) / 2)
