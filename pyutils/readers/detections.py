"""The cells that QuPath, HoVer-Net or CellViT found on one slide."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import pandas as pd

from pyutils.readers.delimited import open_sheet
from pyutils.readers.geojson import MALFORMED, qupath_class, qupath_role
from pyutils.readers.limits import check_limit
from pyutils.readers.numbers import is_missing, read_column
from pyutils.readers.packed import open_unpacked, unpacked_name
from pyutils.readers.spelling import spelling_key
from pyutils.readers.text import UTF8
from pyutils.task.errors import InputError

MAX_JSON_BYTES = 2_000_000_000
# 600 µm² at 0.25 µm/px.
LARGEST_NUCLEUS_PX = 10_000
FORMATS = "QuPath's GeoJSON or table of detections, HoVer-Net's JSON, or CellViT's cells.json"
# QuPath's headers by `column_key`, as its versions and segmenters spell them.
POSITIONS = tuple(tuple(f"centroid_{axis}_{unit}" for unit in ("μm", "um", "px")) for axis in "xy")
REGIONS = ("annotation", "tile", "tma core", "image")
AREAS = tuple(f"{part}area{unit}" for part in ("nucleus:_", "") for unit in ("_μm^2", "_um^2", "_px^2", ""))


class Cell(NamedTuple):
    """In the file's units. NaN for what it does not say."""

    x: float
    y: float
    area: float
    elongation: float
    kind: str | int | None


@dataclass(frozen=True)
class Detections:
    cells: pd.DataFrame  # the fields of `Cell`
    unit_um: float | None = None  # None if the unit is a pixel
    power: float | None = None  # the magnification of that pixel, if it need not be the slide's own


class Outlined(list[Cell]):
    """The parts of an annotation that may be cells, which count only in a file that has no detections."""


def read_detections(path: Path, *, encoding: str = UTF8) -> Detections:
    is_json = unpacked_name(path.name).lower().endswith("json")
    detections = _from_json(path) if is_json else _from_table(path, encoding)
    if detections.cells.empty:
        raise InputError(
            f"{path.name}: it holds no cell, and annotations are none. Give {FORMATS}, or leave this slide's "
            "'detections' empty."
        )
    return detections


def _from_json(path: Path) -> Detections:
    try:
        with open_unpacked(path) as file:
            # Seeking unpacks without keeping anything, and stops at the end of a packed file.
            size = file.seek(MAX_JSON_BYTES + 1) if unpacked_name(path.name) != path.name else path.stat().st_size
            check_limit(path.name, size, MAX_JSON_BYTES, "bytes")
            file.seek(0)
            # Each outline is reduced as it is parsed. A million of them would otherwise take tens of gigabytes.
            content = json.load(file, object_hook=_reduced)
        header = content if isinstance(content, dict) else {}
        parsed = list(_cells_in(content, annotated=False)) or _cells_in(content, annotated=True)
        cells = pd.DataFrame(parsed, columns=list(Cell._fields), dtype=object)
        names = header.get("type_map", {})
        kinds = [kind if kind is None else names.get(str(kind), str(kind)) for kind in cells["kind"]]
        cells = cells.drop(columns="kind").astype(float).assign(kind=pd.Series(kinds, dtype=object))
        np.asarray_chkfinite(cells[["x", "y"]])
        return Detections(cells, power=float(header.get("mag") or 0) or None)
    except MALFORMED as error:
        raise InputError(f"{path.name}: it cannot be read ({str(error)[:200]}). Give {FORMATS}.") from None


def _reduced(entry: dict[str, Any]) -> Any:
    if "centroid" in entry and "type" in entry:
        shape = _outlined(entry["contour"], None) if entry.get("contour") else Cell(0, 0, math.nan, math.nan, None)
        return shape._replace(x=entry["centroid"][0], y=entry["centroid"][1], kind=entry["type"])
    if "geometry" not in entry:
        return entry
    properties, geometry = entry.get("properties") or {}, entry.get("nucleusGeometry") or entry["geometry"]
    kind, role = qupath_class(properties), qupath_role(entry)
    points, parts = geometry["type"].endswith("Point"), geometry["coordinates"]
    parts = parts if geometry["type"].startswith("Multi") else [parts]
    cells = [Cell(part[0], part[1], math.nan, math.nan, kind) if points else _outlined(part[0], kind) for part in parts]
    if "cell" in role or "detection" in role:
        return max(cells, key=lambda cell: cell.area)
    if children := properties.get("childObjects"):
        return children
    # CellViT writes all cells of a class as one annotation, in which a few outlines may have run together.
    # Any other annotation is a region, and no cell.
    small = Outlined(cell for cell in cells if not cell.area > LARGEST_NUCLEUS_PX)
    is_region = len(small) < 0.9 * len(cells) or any(cell.area > 20 * LARGEST_NUCLEUS_PX for cell in cells)
    return small if geometry["type"].startswith("Multi") and not is_region else []


def _outlined(outline: list[list[float]], kind: str | None) -> Cell:
    points = np.asarray_chkfinite(outline, float).reshape(len(outline), -1)[:, [0, 1]]
    centre = points.mean(axis=0)
    moments = cv2.moments((points - centre).astype(np.float32))
    total = moments["mu20"] + moments["mu02"]
    spread = math.hypot(moments["mu20"] - moments["mu02"], 2 * moments["mu11"])
    elongation = math.sqrt((total + spread) / (total - spread)) if total > spread else math.nan
    return Cell(centre[0], centre[1], moments["m00"], elongation, kind)


def _cells_in(content: Any, *, annotated: bool) -> Iterator[Cell]:
    if isinstance(content, Cell):
        yield content
    elif isinstance(content, list | dict) and (annotated or not isinstance(content, Outlined)):
        for part in content.values() if isinstance(content, dict) else content:
            yield from _cells_in(part, annotated=annotated)


def _from_table(path: Path, encoding: str) -> Detections:
    sheet = open_sheet(path, keys=POSITIONS[0], encoding=encoding)
    problem = f"{path.name}: it needs the columns 'Centroid X µm' and 'Centroid Y µm'. Give {FORMATS}."
    (x, y), area = sheet.required(*POSITIONS, problem=problem), sheet.column(*AREAS)
    kind, image, role = sheet.column("classification", "class"), sheet.column("image"), sheet.column("object_type")
    # Only a region holds detections.
    held = sheet.column("num_detections")
    wanted = [at for at in (x, y, area, kind, image) if at is not None]
    rows = [
        (row.line, *(row.cells[at] for at in wanted))
        for row in sheet.rows
        if spelling_key(row.cell(role)) not in REGIONS and (is_missing(row.cell(held)) or row.cell(held) == "0")
    ]
    table = pd.DataFrame(rows, columns=["line", *wanted], dtype=object)
    if image is not None and table[image].nunique() > 1:
        raise InputError(f"{path.name}: it has the cells of {table[image].nunique()} images. Export one file for each.")
    lines = list(table["line"])
    numbers = {
        name: read_column(list(table[at]), lines=lines, column=sheet.header[at], file=path.name)
        for name, at in (("x", x), ("y", y), ("area", area))
        if at is not None
    }
    if (unplaced := np.isnan(numbers["x"] + numbers["y"])).any():
        raise InputError(f"{path.name}, line {lines[unplaced.argmax()]}: this cell has no centroid. Export it again.")
    cells = pd.DataFrame(numbers).reindex(columns=Cell._fields)
    kinds = [None] * len(table) if kind is None else [None if is_missing(text) else text for text in table[kind]]
    cells["kind"] = pd.Series(kinds, dtype=object)
    return Detections(cells, None if sheet.header[x].casefold().endswith("px") else 1.0)
