"""A slide's tiles and what was found in each, as GeoJSON for QuPath."""

import json
from collections.abc import Collection, Iterable, Mapping
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from pyutils.benchmark.tables import read_findings
from pyutils.export.settings import MapOptions
from pyutils.gecko.tables import GECKO_TABLES
from pyutils.pooling.patients import usable_features
from pyutils.slides.grid import spacing
from pyutils.stats.ridge import LinearModel
from pyutils.tables.features import FEATURES, embedding_blocks, read_corners
from pyutils.task.errors import InputError, examples
from pyutils.task.files import written_whole

COUNTED = "tiles"
TILE = (
    '{"type":"Feature","geometry":{"type":"Polygon","coordinates":[[[%d,%d],[%d,%d],[%d,%d],[%d,%d],[%d,%d]]]},'
    '"properties":{"objectType":"tile","measurements":{'
)


def write_tile_maps(
    encoder: str,
    features: Path,
    tables: Path,
    out: Path,
    *,
    targets: Collection[str] = (),
    megabytes: float = MapOptions.megabytes,
) -> None:
    """For each usable slide in `features`. `tables` holds the status, and any saved models and GECKO attention."""
    saved = read_findings(tables)["models"]
    if unknown := sorted(set(targets) - {row["target"] for row in saved}):
        raise InputError(
            f"--tile_map_targets: there is no model of {examples(unknown)}. Spell them as cohort/programmes.tsv does."
        )
    models = {
        " = ".join(filter(None, (row["target"], row.get("class")))): LinearModel.of(row)
        for row in saved
        if row["features"] == encoder and (not targets or row["target"] in targets)
    }
    kind, path, rows = GECKO_TABLES.kinds["attention"], tables / "attention.parquet", {}
    if path.exists() and encoder in kind.provenance(path)["encoders"]:
        table = kind.read(path)
        rows = {slide: table.slice(at, 1) for at, slide in enumerate(table["slide_id"].to_pylist())}
    for slide, file in usable_features(features, tables / "status.parquet")[0].items():
        attention = rows[slide].to_pylist()[0] if slide in rows else None
        write_tile_map(
            file, out / "qupath" / encoder / f"{slide}.geojson", models=models, attention=attention, megabytes=megabytes
        )


def write_tile_map(
    features: Path,
    path: Path,
    *,
    models: Mapping[str, LinearModel],
    attention: Mapping[str, Any] | None,
    megabytes: float = MapOptions.megabytes,
) -> None:
    """Nothing is written for features with no positions. `attention` is the slide's row of GECKO's table.

    The models are linear, so the mean of a slide's tiles is their prediction for the slide. A map that would pass
    `megabytes` has larger squares, each with the mean of its tiles and their number.
    """
    if (corners := read_corners(features)) is None:
        return
    slide = FEATURES.provenance(features)["slide"]
    values = {}
    if models:
        blocks = [
            [model.predict(block.astype(float)) for model in models.values()] for block in embedding_blocks(features)
        ]
        values = {f"predicted {target}": row for target, row in zip(models, np.hstack(blocks), strict=True)}
    if attention and attention["x"]:
        # Over the even share, so that 1 is ordinary whatever the number of tiles.
        weight = dict(zip(zip(attention["x"], attention["y"], strict=True), attention["attention"], strict=True))
        values["GECKO attention"] = len(weight) * np.array([weight.get((x, y), 0) for x, y in corners.tolist()])

    # QuPath shows only the scanned area, and counts from its corner.
    bounds = slide.get("bounds") or {"x": 0, "y": 0}
    corners, side = corners - (bounds["x"], bounds["y"]), slide.get("tile_level0_px") or spacing(corners)
    if len(corners) > _most_squares(values, megabytes):
        corners, side, values = _merged(corners, side, values, _most_squares([*values, COUNTED], megabytes))
    (left, top), (right, bottom), layout = corners.T, (corners + side).T, _layout(values)
    rows = np.column_stack([left, top, right, top, right, bottom, left, bottom, left, top, *values.values()])
    with written_whole(path) as partial, partial.open("w") as file:
        file.write('{"type":"FeatureCollection","features":[\n')
        file.write(",\n".join(layout % tuple(row) for row in rows.tolist()))
        file.write("\n]}\n")


def _layout(names: Iterable[str]) -> str:
    return TILE + ",".join(f"{json.dumps(name).replace('%', '%%')}:%.5g" for name in names) + "}}}"


def _most_squares(names: Collection[str], megabytes: float) -> int:
    longest = _layout(names) % (*[9_999_999] * 10, *[-1.2345e-10] * len(names)) + ",\n"
    return max(int(megabytes * 1e6 - 100) // len(longest), 1)


def _merged(
    corners: np.ndarray, side: int, values: Mapping[str, np.ndarray], most: int
) -> tuple[np.ndarray, int, dict[str, np.ndarray]]:
    """The smallest squares of whole tiles of which there are at `most` so many."""
    origin = corners.min(axis=0)
    for across in count(2):
        cells, own = np.unique((corners - origin + side // 2) // (across * side), axis=0, return_inverse=True)
        if len(cells) <= most:
            break
    sizes = np.bincount(own)
    means = {name: np.bincount(own, column) / sizes for name, column in values.items()}
    return origin + cells * across * side, across * side, means | {COUNTED: sizes}
