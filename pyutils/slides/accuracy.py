"""How well the built-in measurements agree with people's labels, on fields that they were not tuned on.

`python -m perf.controls` measures it, and a test keeps this table true.
"""

from statistics import fmean
from typing import NamedTuple


class Accuracy(NamedTuple):
    name: str
    labels: str
    fields: int
    rho: float
    r2: float
    error: float | None  # the median of the relative errors


KATHER = "Kather's tissue tiles"
ACCURACY = (
    Accuracy("cells_per_mm2", "MoNuSeg", 21, 0.81, 0.66, 0.25),
    Accuracy("cells_area_um2", "MoNuSeg", 21, 0.53, 0.17, 0.14),
    Accuracy("cells_per_mm2", "CoNSeP", 14, 0.84, 0.63, 0.34),
    Accuracy("cells_area_um2", "CoNSeP", 14, 0.64, 0.25, 0.21),
    Accuracy("cells_small_dense_round", "CoNSeP", 14, 0.93, 0.71, None),
    Accuracy("composition_cell_rich", KATHER, 38, 0.64, 0.42, None),
    Accuracy("composition_lymphocytes", KATHER, 38, 0.70, 0.78, None),
    Accuracy("composition_stroma", KATHER, 38, 0.51, 0.41, None),
    Accuracy("composition_fat", KATHER, 38, 0.95, 0.92, None),
)
# What the verdict takes a family's reliability to be: the mean r² of its rows.
RELIABILITY = {
    family: fmean(row.r2 for row in ACCURACY if row.name.startswith(family)) for family in ("composition", "cells")
}
