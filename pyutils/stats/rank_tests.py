"""Mann-Whitney and Spearman tests for many genes at once, plain or within strata.

Both are the product of a gene's centred ranks with centred patient scores, so a set of patients is ranked once for
all of its contrasts. Within strata the first is van Elteren's test.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

# Below this skewness of a statistic's permutation distribution, the usual symmetric approximation is used as it is.
SKEWED = 0.05


class RankTests(NamedTuple):
    """Each is `(contrasts, genes)`. Where gene or contrast does not vary, the effect is 0 and p is 1."""

    statistic: np.ndarray  # U of the group scored 1, or ρ; within strata, z
    effect: np.ndarray  # the rank-biserial correlation, or ρ
    z: np.ndarray
    p: np.ndarray


def centred_ranks(values: np.ndarray) -> np.ndarray:
    """Along the rows of `(rows, patients)`. Ties share their mean rank; unlike scipy, it works on those alone."""
    rows, patients = values.shape
    order = (np.argsort(values, axis=1) + patients * np.arange(rows)[:, None]).ravel()
    ordered, places = values.take(order), np.tile(np.arange(patients) - (patients - 1) / 2, rows)
    repeats = np.flatnonzero(ordered[1:] == ordered[:-1]) + 1
    repeats = repeats[repeats % patients > 0]
    if len(repeats):
        starts = np.flatnonzero(np.diff(repeats, prepend=-1) > 1)
        lengths, firsts = np.diff(starts, append=len(repeats)), repeats[starts] - 1
        places[firsts] += lengths / 2
        places[repeats] = places[firsts].repeat(lengths)
    ranks = np.empty(values.size)
    ranks[order] = places
    return ranks.reshape(values.shape)


def rank_tests(
    values: np.ndarray,
    scores: np.ndarray,
    two_groups: np.ndarray,
    *,
    strata: np.ndarray | None = None,
    stepped: np.ndarray | bool = False,
    covariate: np.ndarray | None = None,
) -> RankTests:
    """Two-sided tests of `(genes, patients)` against `(contrasts, patients)`.

    A contrast marked in `two_groups` holds 0 and 1, and gets Mann-Whitney's test; any other gets Spearman's.
    One marked in `stepped` has only a few levels. Student's t gives it half the true p at 1e-5, so it gets z instead.
    In each of the `strata`, genes and scores lose their trend with a `(patients,)` covariate.
    """
    patients = values.shape[1]
    groups = [slice(None)] if strata is None else [strata == stratum for stratum in np.unique(strata)]
    total, variance, third = np.zeros((3, len(scores), len(values)))
    score_squares, gene_squares, pairs = np.zeros(len(scores)), np.zeros(len(values)), np.zeros(len(scores))
    for group in groups:
        inside = scores[:, group]
        if (n := inside.shape[1]) < 2:
            continue
        x = np.where(two_groups[:, None], inside - inside.mean(axis=1, keepdims=True), centred_ranks(inside) / (n + 1))
        y = centred_ranks(values[:, group])
        freedom = n - 1
        if covariate is not None and np.ptp(covariate[group]):
            trend = covariate[group] - covariate[group].mean()
            x, y, freedom = _without(x, trend), _without(y, trend), n - 2
        if not freedom:
            continue
        squared = y * y
        xx, yy = np.square(x).sum(axis=1), squared.sum(axis=1) / (n + 1) ** 2
        total += x @ y.T / (n + 1)
        # The moments of the product over all permutations of the stratum.
        variance += np.outer(xx, yy) / freedom
        if n > 2:
            cubes = np.einsum("ij,ij->i", squared, y) / (n + 1) ** 3
            third += np.outer((x**3).sum(axis=1), cubes) * n / ((n - 1) * (n - 2))
        score_squares, gene_squares, pairs = score_squares + xx, gene_squares + yy, pairs + xx * n / (n + 1)

    deviation = np.sqrt(np.where(variance > 0, variance, np.inf))
    z = total / deviation
    largest = np.where(two_groups[:, None], pairs[:, None] / 2, np.sqrt(np.outer(score_squares, gene_squares)))
    effect = (total / np.where(largest > 0, largest, np.inf)).clip(-1, 1)
    if strata is not None:
        statistic, size = z, np.abs(z)
        p = special.erfc(size / np.sqrt(2))
    else:
        statistic = np.where(two_groups[:, None], (effect + 1) * pairs[:, None] * (patients + 1) / 2, effect)
        size = (np.abs(z) - two_groups[:, None] * 0.5 / (patients + 1) / deviation).clip(0)
        p = special.erfc(size / np.sqrt(2))
        continuous = ~(two_groups | stepped)
        p[continuous] = correlation_p(effect[continuous], freedom=patients - 2)
    return RankTests(statistic, effect, z, _allowing_for_skew(p, size, np.sign(z) * third / deviation**3))


def _without(rows: np.ndarray, trend: np.ndarray) -> np.ndarray:
    """Residuals of `(rows, patients)`. What is only rounding error is set to 0, or it would be scaled to a signal."""
    left = rows - np.outer(rows @ trend / (trend @ trend), trend)
    return np.where(np.abs(left) > 1e-9, left, 0)


def correlation_p(rho: np.ndarray, *, freedom: int) -> np.ndarray:
    """Two-sided, by Student's t."""
    return np.asarray(special.betainc(freedom / 2, 0.5, 1 - np.square(rho))) if freedom > 0 else np.ones(rho.shape)


def _allowing_for_skew(p: np.ndarray, size: np.ndarray, skewness: np.ndarray) -> np.ndarray:
    """A gene that is zero in most patients has a long tail against a small group, where a normal p is far too low.

    There p is raised to that of the gamma distribution with the statistic's own skewness. Without ties there is none.
    """
    long = skewness > SKEWED
    shape = 4 / np.square(skewness[long])
    p[long] = np.maximum(p[long], 2 * special.gammaincc(shape, shape + size[long] * np.sqrt(shape))).clip(max=1)
    return p
