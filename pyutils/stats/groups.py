"""Means of groups of rows."""

import numpy as np
from scipy.sparse import csr_array


def group_means(values: np.ndarray, groups: np.ndarray, count: int | None = None) -> np.ndarray:
    """`(groups, columns)` from `(rows, columns)`. Groups are numbered from 0, and one with no row has zeros."""
    sizes = np.bincount(groups, minlength=count or 0)
    weights = csr_array(
        ((1 / sizes[groups]).astype(values.dtype), (groups, np.arange(len(groups)))), (len(sizes), len(groups))
    )
    return np.asarray(weights @ values)
