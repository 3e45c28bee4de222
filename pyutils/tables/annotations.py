"""Areas that people outlined and classed in QuPath."""

import json
import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from pyutils.tables.concepts import Region, first_spellings
from pyutils.tables.geojson import features_in, polygons_in, qupath_class, qupath_role
from pyutils.tables.limits import check_limit
from pyutils.tables.samplesheet import SlideRow
from pyutils.task.errors import InputError, abridged

MOST_GEOJSON_BYTES = 200_000_000


def read_annotations(
    paths: Sequence[Path], rows: Sequence[SlideRow], *, parameter: str, warnings: list[str]
) -> list[Region]:
    """Each file is named by its slide's id or file. A class is spelt one way throughout."""
    if not paths:
        raise InputError(f"{parameter}: it holds no .geojson file. Give QuPath's annotations, or a table.")
    slides_named: dict[str, set[str]] = {}
    for row in rows:
        for file in (posixpath.basename(path) for path in (row.slide, row.features) if path):
            for name in (file, posixpath.splitext(file)[0]):
                slides_named.setdefault(name, set()).add(row.slide_id)
    slides_named |= {row.slide_id: {row.slide_id} for row in rows}
    regions: list[Region] = []
    problems: list[str] = []
    for path in sorted(paths, key=lambda path: path.name):
        try:
            if len(slides := slides_named.get(path.stem, set())) != 1:
                raise InputError(
                    f"{path.name}: {len(slides) or 'none'} of this run's slides {'have' if slides else 'has'} that "
                    f"name. Name the file by its slide_id, such as {rows[0].slide_id}.geojson."
                )
            regions += _annotations(path, *slides, warnings=warnings)
        except InputError as error:
            problems += error.problems
    if problems:
        raise InputError(*abridged(problems, parameter))
    first = first_spellings(region.label for region in regions)
    return [replace(region, label=first[region.label]) for region in regions]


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
    for feature in features_in(document):
        properties = feature.get("properties") or {}
        if qupath_role(feature) not in ("cell", "detection"):
            for polygon in polygons_in(feature):
                rings = [np.asarray_chkfinite(ring, float)[:, [0, 1]].tolist() for ring in polygon]
                yield Region(
                    slide, (qupath_class(properties) or "").strip(), [[(x, y) for x, y in ring] for ring in rings]
                )
