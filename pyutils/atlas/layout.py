"""The atlas as tables: patients, charts, edges, and genes along its paths."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components
from scipy.stats import sem, zscore

from pyutils.atlas.model import Atlas
from pyutils.atlas.paths import chart_network, geodesics
from pyutils.atlas.settings import ALPHA
from pyutils.atlas.tables import Chart, Edge, TrendPoint

TREND_PATHS, TREND_GENES = 2, 6


def patient_table(atlas: Atlas, placed: pd.DataFrame) -> pd.DataFrame:
    charts = np.array(atlas.names)[placed["home"]]
    return placed.assign(chart=charts, in_atlas=placed.index.isin(atlas.patients)).reset_index(names="patient_id")


def chart_rows(atlas: Atlas, placed: pd.DataFrame, *, seed: int) -> Iterator[Chart]:
    """`n`, the commonest site and the commonest subtype are those of the `placed` patients."""
    positions, ordering, flat = atlas.centroids @ atlas.basis, atlas.chart_ordering, atlas.flat_curvature(seed=seed)
    pieces = connected_components(chart_network(atlas), directed=False)[1]
    for chart, name in enumerate(atlas.names):
        members = placed[placed["home"] == chart]
        site, site_share, site_patients = _commonest(members["site"])
        subtype, subtype_share, subtype_patients = _commonest(members["subtype"])
        yield Chart(
            name,
            n=len(members),
            n_overlap=atlas.overlap_sizes[chart],
            pc1=positions[chart, 0],
            pc2=positions[chart, 1],
            pc3=positions[chart, 2],
            ordering=ordering[chart],
            curvature=atlas.curvature[chart],
            gaussian_95=flat[chart],
            hotspot=chart in atlas.hotspots,
            piece=pieces[chart] + 1,
            site=site,
            site_share=site_share,
            site_patients=site_patients,
            subtype=subtype,
            subtype_share=subtype_share,
            subtype_patients=subtype_patients,
        )


def _commonest(classes: pd.Series) -> tuple[str, float, int] | tuple[None, None, None]:
    """The class, its share of those who have any, and its patients."""
    if not classes.count():
        return None, None, None
    patients = (classes == (mode := classes.mode()[0])).sum()
    return mode, patients / classes.count(), patients


def edge_rows(atlas: Atlas) -> list[Edge]:
    ends = np.array(atlas.names)[atlas.edges].tolist()
    return [Edge(f"{a}-{b}", a, b, length) for (a, b), length in zip(ends, atlas.lengths, strict=True)]


def trend_rows(
    atlas: Atlas, placed: pd.DataFrame, expression: pd.DataFrame, genes: pd.DataFrame
) -> Iterator[TrendPoint]:
    """Mean z-scores by chart, for the strongest discoveries on the paths that have most of them."""
    monotonic = genes[(genes["test"] == "monotonic") & (genes["q"] < ALPHA)].sort_values("p", kind="stable")
    charts = {path.name: path.charts for path in geodesics(atlas)}
    counts = monotonic.groupby("contrast", observed=True).size().sort_values(ascending=False, kind="stable")
    for path in counts.index[:TREND_PATHS]:
        for gene, symbol in monotonic[monotonic["contrast"] == path].head(TREND_GENES)[["gene", "symbol"]].to_numpy():
            scores = zscore(expression.loc[gene].to_numpy())
            for step, chart in enumerate(charts[path]):
                inside = scores[placed["home"] == chart]
                yield TrendPoint(path, symbol, step, atlas.names[chart], inside.mean(), sem(inside))
