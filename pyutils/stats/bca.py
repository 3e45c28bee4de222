"""Bias-corrected and accelerated bootstrap intervals for the effects of rank tests."""

from itertools import groupby

import numpy as np
from scipy.special import ndtr, ndtri

from pyutils.stats.bootstrap import Ranker, resample_counts, with_original
from pyutils.stats.influence import Levels, pseudo_values

# With more patients than this, the jackknife that gives the acceleration leaves out groups of them.
JACKKNIFE_GROUPS = 100
# With more patients than this, an effect is so nearly linear in the patients' counts that no resample is ranked.
RANKED_PATIENTS = 2000
EQUAL = 1e-6


def effect_intervals(
    values: np.ndarray, scores: np.ndarray, two_groups: np.ndarray, wanted: np.ndarray, *, resamples: int, seed: int
) -> np.ndarray:
    """`(pairs, 2)` 95% limits for the `(pairs, 2)` `wanted` contrasts and genes. Arguments are as in `rank_tests`."""
    patients = values.shape[1]
    groups = min(patients, JACKKNIFE_GROUPS)
    left_out = np.random.default_rng([seed, 7]).permutation(patients) % groups
    drawn = with_original(resample_counts(patients, seed=seed, resamples=resamples))
    counts = np.ascontiguousarray(np.vstack([drawn, left_out != np.arange(groups)[:, None]]))
    if patients > RANKED_PATIENTS:
        effects = _linear_effects(values, scores, two_groups, wanted, counts)
    else:
        effects = _ranked_effects(values, scores, two_groups, wanted, counts)
    return bca_interval(effects[:, 0], effects[:, 1 : resamples + 1], effects[:, resamples + 1 :]).clip(-1, 1)


def _ranked_effects(
    values: np.ndarray, scores: np.ndarray, two_groups: np.ndarray, wanted: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """`(pairs, resamples)`, for `(resamples, patients)` counts."""
    effects, ranker = np.empty((len(wanted), len(counts)), np.float32), Ranker(counts)
    weights = {at: _weights(scores[at], two_groups[at], counts, ranker) for at in np.unique(wanted[:, 0])}
    for gene, rows in groupby(np.argsort(wanted[:, 1], kind="stable"), key=lambda row: wanted[row, 1]):
        ranks, length = ranker.rank(values[gene])
        for row in rows:
            members, factors = weights[contrast := wanted[row, 0]]
            effects[row] = np.einsum("ij,ij->j", factors, ranks[members]) / (2 if two_groups[contrast] else length)
    return effects


def _linear_effects(
    values: np.ndarray, scores: np.ndarray, two_groups: np.ndarray, wanted: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """The same from each patient's influence on the effect, which makes all resamples one matrix product."""
    shares, contrasts = (counts / counts.sum(axis=1, keepdims=True)).T, list(map(Levels, scores))
    effects = np.empty((len(wanted), len(counts)), np.float32)
    order = np.argsort(wanted[:, 1], kind="stable")
    for rows in np.array_split(order, -(-len(order) // 512)):
        genes = {gene: Levels(values[gene]) for gene in np.unique(wanted[rows, 1])}
        pseudo = [pseudo_values(genes[gene], contrasts[at], two_groups=two_groups[at]) for at, gene in wanted[rows]]
        effects[rows] = np.array(pseudo, np.float32) @ shares
    return effects


def bca_interval(observed: np.ndarray, resampled: np.ndarray, jackknife: np.ndarray) -> np.ndarray:
    """`(statistics, 2)` from `(statistics,)`, `(statistics, resamples)` and `(statistics, left out)`."""
    resamples = resampled.shape[1]
    # A resample that equals the observed effect counts a half, whatever its rounding.
    below = sum((resampled < observed[:, None] + margin).sum(axis=1) for margin in (-EQUAL, EQUAL)) / 2
    bias = ndtri(np.clip(below, 0.5, resamples - 0.5) / resamples)[:, None]
    influence = jackknife.mean(axis=1, keepdims=True, dtype=float) - jackknife
    spread = np.square(influence).sum(axis=1)
    acceleration = ((influence**3).sum(axis=1) / (6 * np.where(spread > 0, spread, np.inf) ** 1.5))[:, None]
    shifted = bias + ndtri([0.025, 0.975])
    levels = ndtr(bias + shifted / (1 - acceleration * shifted))
    # np.quantile would take the same levels for every row.
    ordered, places = np.sort(resampled, axis=1), levels * (resamples - 1)
    low, high = (np.take_along_axis(ordered, whole(places).astype(int), axis=1) for whole in (np.floor, np.ceil))
    return np.asarray(low + (high - low) * (places % 1))


def _weights(
    scores: np.ndarray, two_groups: bool, counts: np.ndarray, ranker: Ranker
) -> tuple[np.ndarray | slice, np.ndarray]:
    """The patients whose centred ranks count, and the `(those patients, resamples)` that they are multiplied by."""
    if two_groups:
        members = np.flatnonzero(scores)
        first = counts[:, members].sum(axis=1, keepdims=True)
        pairs = np.maximum(first * (counts.sum(axis=1, keepdims=True) - first), 1)
        return members, np.ascontiguousarray((2 * counts[:, members] / pairs).T)
    ranks = np.ascontiguousarray(ranker.rank(scores)[0].T)
    length = np.sqrt(np.vecdot(counts * ranks, ranks)).clip(1e-6)
    return slice(None), np.ascontiguousarray((counts * ranks / length[:, None]).T)
