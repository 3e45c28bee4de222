"""Each patient's RNA in a few thousand numbers, for the teacher. A patient's own depend on no one else's."""

import zlib

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from pyutils.cohort.genes import with_expression

WIDTH = 2048


def rna_sketch(expression: pd.DataFrame, patients: list[str]) -> pd.DataFrame:
    """Sums of log expression, which keep the distances between patients. Its name says where a gene is added.

    A gene is left out if any of them lacks it.
    """
    values = expression.loc[sorted({*with_expression(expression)} & {*patients})].dropna(axis=1)
    codes = np.array([zlib.crc32(gene.encode()) for gene in values], int)
    signs, places = 1 - 2 * (codes // WIDTH % 2), (np.arange(len(codes)), codes % WIDTH)
    return pd.DataFrame(values.to_numpy() @ csr_array((signs, places), (len(codes), WIDTH)), values.index).rename(
        columns=str
    )
