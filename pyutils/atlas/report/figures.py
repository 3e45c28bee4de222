"""The atlas's charts, as SVG."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import CenteredNorm
from matplotlib.patheffects import withStroke

from pyutils.atlas.tables import AtlasTables, ChartPath, Edge
from pyutils.display.curves import thirds_figure
from pyutils.display.drawing import DARK_GREY, GREY, PALETTE, Drawn, drawing, drawn, remembered, wrapped
from pyutils.store.memo import Memo

Style = dict[str, Any]


def map_figure(
    patients: pd.DataFrame | None,
    charts: pd.DataFrame,
    edges: Sequence[Edge],
    paths: Sequence[ChartPath],
    *,
    colour: str,
    encoder: str,
) -> Drawn:
    """The charts, and any patients, on the first two components, by `ordering`, `curvature`, `subtype` or `site`."""
    kind, patients = ("charts", charts[:0]) if patients is None else ("atlas", patients.sort_values(["pc1", "pc2"]))
    at, sizes = charts.set_index("chart")[["pc1", "pc2"]], charts["n"].astype(float).fillna(0)
    with drawing(8, 5.6) as figure:
        axes = figure.subplots()
        lines = [at.loc[[edge.first, edge.second]].to_numpy() for edge in edges]
        axes.add_collection(LineCollection(lines, color=GREY, lw=0.6, zorder=1))
        lines = [at.loc[path.charts].to_numpy() for path in paths if path.charts]
        axes.add_collection(LineCollection(lines, color=DARK_GREY, lw=1.1, zorder=2))
        dots: Style = {
            "s": np.clip(200 / max(len(patients), 1) ** 0.5, 3, 24),
            "lw": 0,
            "alpha": 0.55,
            "rasterized": len(patients) > 300,
            "zorder": 1.5,
        }
        discs: Style = {"s": 170 + 170 * sizes / max(sizes.max(), 1), "edgecolors": "black", "zorder": 3}
        discs["linewidths"] = np.where(charts["hotspot"] & (colour == "curvature"), 2.2, 0.6)
        if colour in ("site", "subtype"):
            inks = _inks(axes, (patients if len(patients) else charts)[colour])
            for table, style in ((patients, dots), (charts, discs)):
                axes.scatter(table["pc1"], table["pc2"], c=[inks.get(v, GREY) for v in table[colour]], **style)
        else:
            scale: Style = {"cmap": "viridis", "vmin": 0, "vmax": 1}
            scale = scale if colour == "ordering" else {"cmap": "PuOr", "norm": CenteredNorm()}
            inked: Style = {"c": patients[colour], **scale} if colour in patients else {"c": GREY}
            axes.scatter(patients["pc1"], patients["pc2"], **inked, **dots)
            shown = axes.scatter(charts["pc1"], charts["pc2"], c=charts[colour], **scale, **discs)
            figure.colorbar(shown, label=colour, shrink=0.6)
        halo = [withStroke(linewidth=2, foreground="white")]
        for name, (x, y) in at.iterrows():
            axes.text(x, y, name[1:], size=7.5, ha="center", va="center_baseline", zorder=4, path_effects=halo)
        axes.set(xlabel="PC1", ylabel="PC2")
        points = pd.concat([patients.assign(mark="patient"), charts.assign(mark="chart")])
        ends = [
            at.loc[[edge.first for edge in edges]].reset_index(),
            at.loc[[edge.second for edge in edges]].reset_index().add_prefix("to_"),
        ]
        numbers = pd.concat(
            [points[["mark", "chart", "pc1", "pc2", colour]], pd.concat(ends, axis=1).assign(mark="edge")]
        )
        return drawn(figure, numbers, kind, encoder, colour)


def _inks(axes: Axes, classes: pd.Series) -> dict[str, str]:
    """Colours for the commonest classes, with their legend."""
    counts = classes.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    inks = dict(zip(counts.index, PALETTE, strict=False))
    named = inks | ({"other or unknown": GREY} if not classes.isin(list(inks)).all() else {})
    handles = [axes.scatter([], [], c=ink) for ink in named.values()]
    axes.legend(handles, [wrapped(name, 30) for name in named], loc="upper left", bbox_to_anchor=(1, 1))
    return inks


def hospital_figure(patients: pd.DataFrame, *, encoder: str) -> Drawn:
    """For each chart, the share of its patients who are from its commonest hospital."""
    counts = pd.crosstab(patients["chart"], patients["site"])
    shares = pd.DataFrame({"site": counts.idxmax(axis=1), "share": counts.max(axis=1) / counts.sum(axis=1)})
    with drawing(8, 2.6) as figure:
        axes = figure.subplots()
        bars = axes.bar([chart[1:] for chart in shares.index], shares["share"], color=GREY)
        axes.bar_label(bars, [wrapped(site, 14) for site in shares["site"]], label_type="center", rotation=90, size=7.5)
        axes.axhline(counts.sum().max() / counts.sum().sum(), color=DARK_GREY, ls="--", lw=1)
        axes.set(xlabel="Chart", ylabel="From one hospital", ylim=(0, 1), xmargin=0.01)
        axes.yaxis.set_major_formatter("{x:.0%}")
        axes.tick_params("x", labelsize=8 if len(shares) < 35 else 6)
        return drawn(figure, shares.reset_index(), "hospitals", encoder)


def trend_figures(tables: AtlasTables, memo: Memo, *, encoder: str) -> list[Drawn]:
    by_path = pd.DataFrame(tables.trends).groupby("path", sort=False) if tables.trends else ()
    return [remembered(memo, _trend_figure, path, trends, encoder=encoder) for path, trends in by_path]


def _trend_figure(path: str, trends: pd.DataFrame, *, encoder: str) -> Drawn:
    with drawing(5.4, 3.2) as figure:
        axes, genes = figure.subplots(), trends.groupby("gene", sort=False)
        for at, ((gene, points), ink) in enumerate(zip(genes, cycle(PALETTE))):
            steps = points["step"] + 0.025 * (at - len(genes) / 2)
            axes.errorbar(
                steps, points["mean"], points["error"], color=ink, marker="o", ms=4, lw=1.2, label=wrapped(gene, 24)
            )
        charts = trends.drop_duplicates("step")
        axes.set_xticks(charts["step"], charts["chart"])
        axes.set(title=f"Path {path}", ylabel="Expression, z-score")
        figure.legend(loc="outside right upper")
        return drawn(figure, trends, "trend", encoder, path)


def survival_figures(tables: AtlasTables, memo: Memo, *, encoder: str) -> list[Drawn]:
    figures = []
    for endpoint in dict.fromkeys(step.endpoint for step in tables.kaplan_meier):
        curves = pd.DataFrame(step for step in tables.kaplan_meier if step.endpoint == endpoint)
        at_risk = pd.DataFrame(count for count in tables.at_risk if count.endpoint == endpoint)
        name = "survival", encoder, endpoint
        figures.append(remembered(memo, thirds_figure, curves, name, time=endpoint, of="PC1", at_risk=at_risk))
    return figures
