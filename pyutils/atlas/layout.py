"""The atlas as tables: patients, charts, edges, paths, and genes along those paths."""

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components
from scipy.stats import sem, zscore

from pyutils.atlas.model import Atlas
from pyutils.atlas.paths import chart_network, geodesics, trend
from pyutils.atlas.settings import ALPHA
from pyutils.atlas.tables import AXES
from pyutils.tables.parquet import Row

TREND_PATHS, TREND_GENES = 2, 6


def patient_table(atlas: Atlas, placed: pd.DataFrame) -> pd.DataFrame:
    charts = np.array(atlas.names)[placed["home"]]
    placed = placed.drop(columns="depth", errors="ignore")
    return placed.assign(chart=charts, in_atlas=placed.index.isin(atlas.patients)).reset_index(names="patient_id")


def chart_rows(atlas: Atlas, placed: pd.DataFrame, *, seed: int) -> list[Row]:
    """`n`, the commonest site and the commonest subtype are those of the `placed` patients."""
    positions = atlas.centroids @ atlas.basis
    flat = atlas.flat_curvature(seed=seed)
    pieces = connected_components(chart_network(atlas), directed=False)[1]
    rows = []
    for chart, (name, ordering) in enumerate(zip(atlas.names, atlas.chart_ordering, strict=True)):
        own = placed[placed["home"] == chart]
        row = {"chart": name, "n": len(own), "n_overlap": atlas.overlap_sizes[chart], "piece": pieces[chart] + 1}
        row |= dict(zip(AXES, [*positions[chart, :3], ordering], strict=True))
        row |= {"curvature": atlas.curvature[chart], "gaussian_95": flat[chart], "hotspot": chart in atlas.hotspots}
        for column in ("site", "subtype"):
            if own[column].count():
                commonest = own[column].mode()[0]
                alike = (own[column] == commonest).sum()
                row |= {column: commonest, f"{column}_share": alike / own[column].count(), f"{column}_patients": alike}
        rows.append(row)
    return rows


def edge_rows(atlas: Atlas) -> list[Row]:
    return [
        {"edge": f"{first}-{second}", "first": first, "second": second, "length": length}
        for (first, second), length in zip(np.array(atlas.names)[atlas.edges].tolist(), atlas.lengths, strict=True)
    ]


def path_rows(atlas: Atlas) -> list[Row]:
    names, ordering = atlas.names, atlas.chart_ordering
    return [
        {"path": path.name, "start": names[path.start], "end": names[path.end], "length": path.length}
        | {"charts": [names[chart] for chart in path.charts]}
        | (trend(ordering[path.charts]) if path.charts else {"reason": "no edges join its two ends"})
        for path in geodesics(atlas)
    ]


def trend_rows(atlas: Atlas, placed: pd.DataFrame, expression: pd.DataFrame, genes: pd.DataFrame) -> list[Row]:
    """Mean z-scores by chart, for the strongest discoveries on the paths that have most of them."""
    found = genes[(genes["test"] == "monotonic") & (genes["q"] < ALPHA)].sort_values("p", kind="stable")
    charts = {path.name: path.charts for path in geodesics(atlas)}
    counts = found.groupby("contrast", observed=True).size().sort_values(ascending=False, kind="stable")
    rows = []
    for path in counts.index[:TREND_PATHS]:
        for gene, symbol in found[found["contrast"] == path].head(TREND_GENES)[["gene", "symbol"]].to_numpy():
            scores = zscore(expression.loc[gene].to_numpy())
            for step, chart in enumerate(charts[path]):
                own = scores[placed["home"] == chart]
                cell = {"path": path, "gene": symbol, "step": step, "chart": atlas.names[chart]}
                rows.append(cell | {"mean": own.mean(), "error": sem(own)})
    return rows
