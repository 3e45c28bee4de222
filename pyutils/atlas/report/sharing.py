"""What of an atlas is safe for `share/`."""

from pyutils.atlas.report.figures import map_figure
from pyutils.atlas.tables import ATLAS_TABLES
from pyutils.display.curves import grouped_survival
from pyutils.display.drawing import remembered
from pyutils.display.sharing import Safe, group_size, only, safe_figures
from pyutils.store.memo import Memo
from pyutils.tables.parquet import Row

# These figures show only the means of large charts.
AGGREGATES = ("trend", "charts")
ATLAS = """encoder settings projected patients built_on edges paths given site_share discovery drivers driver_ranks
    associations associations_found associations_tested associations_unadjusted adjusted_for confounding replication
    notes"""
# These compare single charts, so they need all to be large enough.
BY_CHART = "trends genes pathways pathways_tested enrichment"
CHART = "chart pc1 pc2 ordering curvature gaussian_95 hotspot"


def share(atlases: list[Row], memo: Memo) -> list[Safe]:
    return [_atlas(atlas, memo) for atlas in atlases]


def _atlas(atlas: Row, memo: Memo) -> Safe:
    charts = [_chart(chart) for chart in atlas["charts"]]
    large = {chart.chart for chart in charts if chart.n}
    layout = {"charts": list(map(vars, charts)), "edges": atlas["edges"], "paths": atlas["paths"]}
    frames = [ATLAS_TABLES.frame(name, rows) for name, rows in layout.items()]
    return only(
        atlas,
        ATLAS,
        **{name: atlas[name] if len(large) == len(charts) else [] for name in BY_CHART.split()},
        charts=charts,
        unusual=group_size(atlas["unusual"]),
        hospitals=None,
        tiles={},
        maps={
            colour: remembered(memo, map_figure, None, *frames, colour=colour, encoder=atlas["encoder"])
            for colour in atlas["maps"]
            if any(getattr(chart, colour) is not None for chart in charts)
        },
        concepts=[row for row in atlas["concepts"] if row["chart"] in large],
        curves=safe_figures(atlas["curves"], memo, grouped={"survival": grouped_survival}),
        # The other terms may be rare classes.
        survival=[row for row in atlas["survival"] if row["term"] == "pc1" and group_size(row["events"])],
    )


def _chart(chart: Row) -> Safe:
    commonest = {
        key: chart[key] if group_size(chart[f"{name}_patients"]) else None
        for name in ("site", "subtype")
        for key in (name, f"{name}_share")
    }
    return only(chart, CHART, n=group_size(chart["n"]), **commonest)
