"""The last reading of a batch's tiles: each slide's map for QuPath, and its tiles that score highest and lowest."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from pyutils.benchmark.tables import TABLES
from pyutils.export.qupath import write_tile_map
from pyutils.export.settings import MapOptions
from pyutils.pooling.patients import usable_table
from pyutils.predict.fold_models import extreme_tiles, read_held_out
from pyutils.slides.grid import tile_side
from pyutils.stats.ridge import LinearModel
from pyutils.tables.features import SlideFeatures
from pyutils.tables.parquet import Row, stamp_of
from pyutils.task.errors import InputError, examples
from pyutils.tissues.tables import TARGET_TILES, TYPED


@dataclass(frozen=True)
class TileTables:
    """What is known of the tiles. All but the status may be lacking."""

    status: Path
    models: Path | None = None
    attention: Path | None = None  # of every one of GECKO's methods
    leads: Path | None = None  # it says which of those is shown
    typed: Path | None = None
    held_out: Path | None = None


def run_maps(
    options: MapOptions, encoder: str, slides: Iterable[SlideFeatures], tables: TileTables, *, extremes: Path, out: Path
) -> None:
    """Maps go below `out`, if they are wanted. The table of `extremes` is written if there are held-out models."""
    models, owners = _models(tables.models, encoder, options.targets), usable_table(tables.status)
    attention = {}
    if tables.attention and tables.leads and encoder in (about := stamp_of(tables.leads))["encoders"]:
        attention = _by_slide(pq.read_table(tables.attention, filters=[("method", "=", about["choice"]["mapped"])]))
    typed = _by_slide(TYPED.read(tables.typed)) if tables.typed else {}
    names = TYPED.provenance(tables.typed)["names"] if tables.typed else []
    held_out, rows = read_held_out(tables.held_out) if tables.held_out else None, []
    for slide in slides:
        name = slide.slide_id
        types = (names, typed[name]["type"][0].values.to_numpy()) if typed else None
        if options.wanted:
            write_tile_map(
                slide,
                out / "qupath" / encoder / f"{name}.geojson",
                models=models,
                attention=attention[name].to_pylist()[0] if name in attention else None,
                types=types,
                megabytes=options.megabytes,
            )
        if held_out and types:
            owner: Row = {"slide_id": name, "side": tile_side(slide), **owners.loc[name, ["patient_id", "site"]]}
            found = extreme_tiles(slide, held_out.of(owner["patient_id"]))
            rows += [row | owner | {"type": names[types[1][row["row"]]]} for row in found]
    if held_out:
        TARGET_TILES.write(extremes, rows)


def _models(path: Path | None, encoder: str, targets: Collection[str]) -> dict[str, LinearModel]:
    saved = TABLES["models"].read(path).to_pylist() if path else []
    if unknown := sorted(set(targets) - {row["target"] for row in saved}):
        raise InputError(
            f"--tile_map_targets: there is no model of {examples(unknown)}. Spell them as cohort/programmes.tsv does."
        )
    return {
        " = ".join(filter(None, (row["target"], row.get("class")))): LinearModel.of(row)
        for row in saved
        if row["features"] == encoder and (not targets or row["target"] in targets)
    }


def _by_slide(table: pa.Table) -> dict[str, pa.Table]:
    return {slide: table.slice(at, 1) for at, slide in enumerate(table["slide_id"].to_pylist())}
