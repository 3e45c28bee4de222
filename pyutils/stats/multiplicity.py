"""Corrections for testing many hypotheses."""

import numpy as np
import scipy


def holm(p: np.ndarray) -> np.ndarray:
    """Holm-adjusted p-values. A NaN is a test that was not run: it stays NaN and is not counted.

    statsmodels gives the same, but runs the garbage collector in every call.
    """
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted


def benjamini_hochberg(p: np.ndarray) -> np.ndarray:
    """q-values over all entries of an array of any shape. NaN is treated as in `holm`."""
    q, run = np.full(p.shape, np.nan), ~np.isnan(p)
    q[run] = scipy.stats.false_discovery_control(p[run])
    return q


def simes(p: np.ndarray) -> np.ndarray:
    """For each column of `(tests, hypotheses)`, the p that none of its tests has an effect."""
    return np.asarray((np.sort(p, axis=0) * len(p) / np.arange(1, len(p) + 1)[:, None]).min(axis=0))


def hierarchical_bh(p: np.ndarray, families: np.ndarray, *, alpha: float) -> np.ndarray:
    """Benjamini and Bogomolov's procedure, as values that are below `alpha` exactly for its discoveries.

    Families are selected by BH on their Simes p. Within them, BH runs at `alpha` times the share selected.
    """
    q, run = np.full(len(p), np.nan), ~np.isnan(p)
    members = [run & (families == family) for family in np.unique(families[run])]
    family_q = benjamini_hochberg(np.array([simes(p[tests, None])[0] for tests in members]))
    for tests, floor in zip(members, family_q, strict=True):
        q[tests] = (benjamini_hochberg(p[tests]) * len(members) / max(np.sum(family_q < alpha), 1)).clip(floor, 1)
    return q
