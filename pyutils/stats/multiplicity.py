"""Corrections for testing many hypotheses."""

import numpy as np


def holm(p: np.ndarray) -> np.ndarray:
    """Holm-adjusted p-values. A NaN is a test that was not run: it stays NaN and is not counted.

    statsmodels gives the same, but runs the garbage collector in every call.
    """
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted
