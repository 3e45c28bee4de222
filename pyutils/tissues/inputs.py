"""The examples that name tissue types: rows of a table, or classed QuPath annotations."""

import json
import posixpath
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from pyutils.cohort.checked import Inputs
from pyutils.slides.regions import polygons_in
from pyutils.tables.concepts import MOST_ROWS, ConceptRow, class_key, row_problem, table_rows
from pyutils.tables.delimited import open_sheet
from pyutils.tables.detections import qupath_class
from pyutils.tables.limits import check_limit
from pyutils.task.errors import InputError, abridged, examples
from pyutils.tissues.settings import MOST_TYPES

MOST_GEOJSON_BYTES = 200_000_000


@dataclass(frozen=True)
class Region:
    """One polygon, in QuPath's pixels. Rings after the first are its holes."""

    slide_id: str
    label: str
    rings: list[list[tuple[float, float]]]


@dataclass(frozen=True)
class TypeExamples:
    rows: list[ConceptRow] = field(default_factory=list)
    regions: list[Region] = field(default_factory=list)

    def rows_for(self, encoder: str) -> list[ConceptRow]:
        return [row for row in self.rows if row.encoder in ("", encoder)]

    def names(self, encoder: str) -> list[str]:
        return sorted({row.label for row in self.rows_for(encoder)} | {region.label for region in self.regions})

    @property
    def slides(self) -> list[str]:
        return sorted({row.slide_id for row in self.rows if row.slide_id} | {own.slide_id for own in self.regions})


def read_type_examples(
    table: Path | None, annotations: Sequence[Path], inputs: Inputs, encoders: Collection[str]
) -> TypeExamples:
    """From the `table`, or else from the `annotations`. `encoders` are those that have tiles in this run."""
    named = (
        TypeExamples(_rows(table, inputs, encoders)) if table else TypeExamples(regions=_regions(annotations, inputs))
    )
    labels = {row.label for row in named.rows} | {region.label for region in named.regions}
    first = {class_key(label): label for label in sorted(labels, reverse=True)}
    named = TypeExamples(
        [replace(row, label=first[class_key(row.label)]) for row in named.rows],
        [replace(region, label=first[class_key(region.label)]) for region in named.regions],
    )
    source = table.name if table else "--tissue_types"
    for names in filter(None, map(named.names, encoders)):
        if len(names) == 1:
            raise InputError(
                f"{source}: '{names[0]}' is the only type, so every tile would be given to it. Add examples of the "
                "other tissues, under their own names or all as 'other'."
            )
        if len(names) > MOST_TYPES:
            raise InputError(f"{source}: it names {len(names)} types, and the limit is {MOST_TYPES}. Merge some.")
    return named


def _rows(path: Path, inputs: Inputs, encoders: Collection[str]) -> list[ConceptRow]:
    sheet = open_sheet(path, keys=("type", "class"))
    rows = table_rows(sheet, label="class" if sheet.column("type") is None else "type")
    check_limit(path.name, len(rows), MOST_ROWS, "rows")
    rows, slides = [replace(row, concept=row.label) for row in rows], inputs.slides
    if problems := [f"{row.place}: {problem}" for row in rows if (problem := _problem(row, slides, encoders))]:
        raise InputError(*abridged(problems, path.name))
    if unscaled := [row.image for row in rows if row.image and not row.mpp]:
        inputs.warnings.append(
            f"{path.name}: these images have no mpp, so each is taken for one tile at any scale: {examples(unscaled)}."
        )
    return rows


def _problem(row: ConceptRow, slides: Collection[str], encoders: Collection[str]) -> str | None:
    if not row.label:
        return "it names no type. Fill that in."
    if not row.is_example:
        return "it has neither an image nor a slide_id. A type is named by examples: give one."
    if row.slide_id and row.slide_id not in slides:
        return f"slide_id '{row.slide_id}' is not among this run's slides. Add it to --input, or remove the row."
    if row.encoder and row.encoder not in encoders:
        return f"there are no tiles from '{row.encoder}'. Name one of {examples(sorted(encoders), 8)}."
    if row.row is not None and not row.encoder and len(encoders) > 1:
        return "each encoder has rows of its own. Add an 'encoder' column, or name the tile by x and y."
    return row_problem(row)


def _regions(paths: Sequence[Path], inputs: Inputs) -> list[Region]:
    if not paths:
        raise InputError("--tissue_types: it holds no .geojson file. Give QuPath's annotations, or a table of tiles.")
    slides_named: dict[str, set[str]] = {}
    for row in inputs.rows:
        for file in (posixpath.basename(path) for path in (row.slide, row.features) if path):
            for name in (file, posixpath.splitext(file)[0]):
                slides_named.setdefault(name, set()).add(row.slide_id)
    slides_named |= {slide: {slide} for slide in inputs.slides}
    regions: list[Region] = []
    problems: list[str] = []
    for path in sorted(paths, key=lambda path: path.name):
        try:
            if len(slides := slides_named.get(path.stem, set())) != 1:
                raise InputError(
                    f"{path.name}: {len(slides) or 'none'} of this run's slides {'have' if slides else 'has'} that "
                    f"name. Name the file by its slide_id, such as {min(inputs.slides)}.geojson."
                )
            regions += _annotations(path, *slides, warnings=inputs.warnings)
        except InputError as error:
            problems += error.problems
    if problems:
        raise InputError(*abridged(problems, "--tissue_types"))
    return regions


def _annotations(path: Path, slide: str, *, warnings: list[str]) -> list[Region]:
    check_limit(path.name, path.stat().st_size, MOST_GEOJSON_BYTES, "bytes")
    try:
        regions = list(_polygons(json.loads(path.read_bytes()), slide))
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        raise InputError(
            f"{path.name}: it cannot be read ({str(error)[:200]}). In QuPath, use File > Export objects as GeoJSON."
        ) from None
    # QuPath marks the classes that it ignores with a star.
    classed = [region for region in regions if region.label and not region.label.endswith("*")]
    if not classed:
        raise InputError(
            f"{path.name}: it has no outlined area with a class. Set the classes in QuPath, and export it again."
        )
    if len(classed) < len(regions):
        warnings.append(
            f"{path.name}: {len(regions) - len(classed)} areas have no class, or an ignored one, and are not used."
        )
    return classed


def _polygons(document: dict | list, slide: str) -> Iterator[Region]:
    for feature in document if isinstance(document, list) else document.get("features", [document]):
        properties = feature.get("properties") or {}
        if properties.get("objectType") not in ("cell", "detection"):
            for polygon in polygons_in(feature):
                rings = [np.asarray_chkfinite(ring, float)[:, [0, 1]].tolist() for ring in polygon]
                yield Region(
                    slide, (qupath_class(properties) or "").strip(), [[(x, y) for x, y in ring] for ring in rings]
                )
