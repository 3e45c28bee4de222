"""Geodesic paths from the low end of the ordering to the high end."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import permutations, product
from math import factorial

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from scipy.stats import rankdata

from pyutils.atlas.model import Atlas, fifth
from pyutils.atlas.settings import ALPHA
from pyutils.atlas.tables import ChartPath
from pyutils.stats.correlation import rho
from pyutils.stats.permutation import p_value, shuffles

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


def path_rows(atlas: Atlas) -> Iterator[ChartPath]:
    names, ordering = atlas.names, atlas.chart_ordering
    for path in geodesics(atlas):
        row = ChartPath(path.name, names[path.start], names[path.end], [names[at] for at in path.charts], path.length)
        if path.charts:
            yield with_trend(row, ordering[path.charts])
        else:
            yield replace(row, reason="no edges join its two ends")


def with_trend(path: ChartPath, ordering: np.ndarray) -> ChartPath:
    """Whether the ordering of its charts rises or falls along it, by a two-sided permutation test."""
    charts = len(ordering)
    if factorial(charts) <= MOST_ORDERS:
        # The first is the path's own, which `p_value` counts.
        orders = np.array(list(permutations(range(charts))))[1:]
    else:
        orders = shuffles(charts, count=MOST_ORDERS, seed=np.random.default_rng(0))
    ranks, steps = rankdata(ordering), np.arange(charts) - (charts - 1) / 2
    observed, null = ranks @ steps, ranks[orders] @ steps
    correlation, p = rho(steps, ordering), min(2 * p_value(observed, null), 2 * p_value(-observed, -null), 1.0)
    too_short = f"too short to qualify as monotonic, which takes {SHORTEST_MONOTONIC} charts"
    monotonic = bool(abs(correlation) > MONOTONIC_RHO and p < ALPHA)
    return replace(
        path, rho=correlation, p=p, monotonic=monotonic, reason=too_short if charts < SHORTEST_MONOTONIC else None
    )
