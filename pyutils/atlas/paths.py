"""Geodesic paths from the low end of the ordering to the high end."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from scipy.stats import permutation_test, rankdata

from pyutils.atlas.model import Atlas, fifth
from pyutils.atlas.settings import ALPHA
from pyutils.stats.correlation import rho

MONOTONIC_RHO = 0.7
# Four charts in perfect order have a two-sided p of 1/12.
SHORTEST_MONOTONIC = 5
# All orders of up to eight charts are counted; those of a longer path are sampled.
MOST_ORDERS = 40_320


@dataclass(frozen=True)
class Geodesic:
    """`charts` is empty if nothing joins the two ends."""

    name: str
    start: int
    end: int
    charts: list[int]
    length: float | None


def chart_network(atlas: Atlas) -> csr_array:
    return csr_array((atlas.lengths + 1e-12, tuple(atlas.edges.T.astype(np.int32))), (len(atlas.names),) * 2)


def geodesics(atlas: Atlas) -> list[Geodesic]:
    distances, before = dijkstra(chart_network(atlas), directed=False, return_predecessors=True)
    paths = []
    for number, (start, end) in enumerate(product(fifth(atlas.chart_ordering), fifth(-atlas.chart_ordering)), 1):
        charts = [int(end)] if before[start, end] >= 0 else []
        while charts and charts[0] != start:
            charts.insert(0, int(before[start, charts[0]]))
        paths.append(Geodesic(f"P{number:02d}", start, end, charts, distances[start, end] if charts else None))
    return paths


def trend(ordering: np.ndarray) -> dict[str, object]:
    """Whether the ordering of a path's charts rises or falls along it, by an exact test."""
    steps = np.arange(len(ordering)) - (len(ordering) - 1) / 2
    correlation = rho(steps, ordering)
    p = permutation_test(
        [rankdata(ordering)],
        lambda ranks, axis: ranks @ steps,
        permutation_type="pairings",
        n_resamples=MOST_ORDERS,
        rng=0,
    ).pvalue
    too_short = f"too short to qualify as monotonic, which takes {SHORTEST_MONOTONIC} charts"
    return {
        "rho": correlation,
        "p": p,
        "monotonic": bool(abs(correlation) > MONOTONIC_RHO and p < ALPHA),
        "reason": too_short if len(ordering) < SHORTEST_MONOTONIC else None,
    }
