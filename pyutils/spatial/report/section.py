"""What the report shows of the comparison with spatial RNA."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
from scipy.spatial import KDTree
from scipy.stats import rankdata

from pyutils.display.drawing import Drawn, drawing, drawn, wrapped
from pyutils.display.formats import rho
from pyutils.display.references import Methods
from pyutils.display.section import Facts, Handed, Named, Section
from pyutils.display.sharing import Safe, each, group_size, only
from pyutils.pooling.patients import usable_slides
from pyutils.spatial.run import run_conclusions
from pyutils.spatial.tables import MAPS, SPATIAL, Agreement, TileMap
from pyutils.store.memo import Memo

MOST_MAPS = 12
TITLES = {"predicted": "Predicted", "measured": "Measured", "density": "Nuclei"}


@dataclass(frozen=True, kw_only=True)
class SpatialView:
    scored: list[Agreement]  # the best first
    unscored: list[Agreement]
    patients: int
    median: float | None
    significant: int
    beside: int  # how many have a count of nuclei
    ahead: int  # of that count
    figures: list[Drawn]


def maps_figure(row: Agreement, tiles: TileMap, *, simulated: bool) -> Drawn:
    """Colours are ranks, as ρ is of ranks."""
    shown = {name: values for name in TITLES if (values := getattr(tiles, name)) is not None}
    places = np.column_stack([tiles.x, tiles.y])
    step = np.median(KDTree(places).query(places, 2)[0][:, 1])
    width, height = np.ptp(places, axis=0) + 2 * step
    inches = min(3.2 / width, 3.0 / height)
    with drawing(10.5, 0.8 + height * inches) as figure:
        for axes, name in zip(figure.subplots(1, len(shown)), shown, strict=True):
            colours, size = rankdata(shown[name]) / len(places), (72 * step * inches) ** 2
            dots = axes.scatter(*places.T, c=colours, s=size, marker="s", lw=0, vmin=0, vmax=1, rasterized=True)
            score = {"predicted": row.rho, "density": row.rho_density}.get(name)
            title = "Simulated" if simulated and name == "measured" else TITLES[name]
            axes.set_title(title if score is None else f"{title}: ρ = {rho(score)}", size=9, loc="center")
            axes.set(aspect="equal", xlim=(min(tiles.x) - step, max(tiles.x) + step))
            axes.set_ylim(max(tiles.y) + step, min(tiles.y) - step)
            axes.axis("off")
        figure.colorbar(dots, ax=axes, shrink=0.6).set_ticks([0, 1], labels=["lowest", "highest"])
        figure.suptitle(f"{wrapped(tiles.target, 70)} in {row.slide_id}, from {row.features}", size=10, weight="bold")
        numbers = pd.DataFrame({"x": tiles.x, "y": tiles.y, **shown}).astype(dict.fromkeys(shown, float))
        return drawn(figure, numbers, "spatial", tiles.slide_id, tiles.target, tiles.features)


def _tile_map(folder: Path, row: Agreement) -> TileMap:
    filters = [(key, "=", getattr(row, key)) for key in ("slide_id", "target", "features")]
    (tiles,) = MAPS.records(pq.read_table(folder / "spatial_maps.parquet", filters=filters))
    return tiles


def _read(handed: Handed) -> SpatialView | None:
    if not (folder := handed.only("tables")):
        return None
    rows = SPATIAL.rows(folder / "spatial.parquet")
    rhos = {row: row.rho for row in rows if row.rho is not None}
    scored = sorted(rhos, key=lambda row: -rhos[row])
    # From the best to the worst, so that the pictures are no better than the table.
    shown = [scored[at] for at in np.unique(np.linspace(0, len(scored) - 1, MOST_MAPS).astype(int))] if scored else []
    patient_of = usable_slides(handed.cohort / "status.parquet")
    ahead = [rhos[row] > abs(row.rho_density) for row in scored if row.rho_density is not None]
    return SpatialView(
        scored=scored,
        unscored=[row for row in rows if row.rho is None],
        patients=len({patient_of[row.slide_id] for row in scored}),
        median=float(np.median(list(rhos.values()))) if scored else None,
        significant=sum(row.q is not None and row.q <= 0.05 for row in scored),
        beside=len(ahead),
        ahead=sum(ahead),
        figures=[maps_figure(row, _tile_map(folder, row), simulated=handed.simulated) for row in shown],
    )


def _describe(spatial: SpatialView | None, facts: Facts, methods: Methods) -> Iterator[str]:
    if spatial and (scored := spatial.scored):
        held_out = facts.parameters["spots_hold_out"]
        models = "The saved models" if facts.applied else f"Models that had not seen a slide's {held_out}"
        yield (
            f"{models} were applied to each tile of {len({row.slide_id for row in scored})} slides with spatial "
            "RNA, and compared by Spearman's ρ with the mean z-score of each programme's genes in the tile's spots. "
            "Spatial autocorrelation was allowed for by Clifford, Richardson and Hémon's modified t-test."
        )


def _share(spatial: SpatialView | None, memo: Memo) -> Safe | None:
    """Each comparison is of one slide, so even their median needs a group of patients."""
    if not spatial:
        return None
    if not group_size(spatial.patients):
        return Safe(scored=[])
    return only(spatial, "median significant beside ahead", scored=each(spatial.scored, "features"))


def _join(handed: Handed) -> Iterator[Named]:
    if parts := list(handed.files["parts"].values()):
        run_conclusions(parts, handed.out / "benchmark")
        yield Named("spatial", "tables", "", handed.out / "benchmark")


SECTION = Section(
    name="spatial", title="Spatial RNA", package=__package__, read=_read, describe=_describe, share=_share, join=_join
)
