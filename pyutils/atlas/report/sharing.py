"""What of an atlas is safe for `share/`."""

import pandas as pd

from pyutils.atlas.report.figures import map_figure
from pyutils.atlas.report.view import AtlasView
from pyutils.atlas.tables import Chart
from pyutils.display.curves import grouped_survival
from pyutils.display.drawing import remembered
from pyutils.display.sharing import Safe, group_size, only, safe_figures
from pyutils.store.memo import Memo

# These figures show only the means of large charts.
AGGREGATES = ("trend", "charts")
ATLAS = "encoder settings projected patients built_on allowing site_share associations"
TABLES = "edges paths discovery drivers driver_ranks confounding replication notes"
# These compare single charts, so they need all to be large enough.
BY_CHART = "trends genes pathways pathways_tested enrichment"
CHART = "chart pc1 pc2 ordering curvature gaussian_95 hotspot"


def share(atlases: list[AtlasView], memo: Memo) -> list[Safe]:
    return [_atlas(atlas, memo) for atlas in atlases]


def _atlas(atlas: AtlasView, memo: Memo) -> Safe:
    tables, charts = atlas.tables, [_chart(chart) for chart in atlas.tables.charts]
    large = {chart.chart for chart in charts if chart.n}
    layout = pd.DataFrame(map(vars, charts)), tables.edges, tables.paths
    # The other terms may be rare classes.
    survival = [row for row in tables.survival if row.term == "pc1" and group_size(row.events)]
    return only(
        atlas,
        ATLAS,
        **{name: getattr(atlas, name) if len(large) == len(charts) else [] for name in BY_CHART.split()},
        tables=only(tables, TABLES, charts=charts, survival=survival),
        unusual=group_size(atlas.unusual),
        hospitals=None,
        tiles={},
        maps={
            colour: remembered(memo, map_figure, None, *layout, colour=colour, encoder=atlas.encoder)
            for colour in atlas.maps
            if any(getattr(chart, colour) is not None for chart in charts)
        },
        concepts=[row for row in atlas.concepts if row.chart in large],
        curves=safe_figures(atlas.curves, memo, grouped={"survival": grouped_survival}),
    )


def _chart(chart: Chart) -> Safe:
    commonest = {
        key: getattr(chart, key) if group_size(patients) else None
        for name, patients in (("site", chart.site_patients), ("subtype", chart.subtype_patients))
        for key in (name, f"{name}_share")
    }
    return only(chart, CHART, n=group_size(chart.n), **commonest)
