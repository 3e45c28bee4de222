"""Areas that people outlined and classed in QuPath."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from pyutils.readers.concepts import Region, first_spellings
from pyutils.readers.geojson import MALFORMED, is_drawn, polygons_in, qupath_class, qupath_role, read_features
from pyutils.readers.samplesheet import SlideRow
from pyutils.task.errors import InputError, abridged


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
    outlined: dict[Path, dict[bool, list[Region]]] = {}
    problems: list[str] = []
    for path in sorted(paths, key=lambda path: path.name):
        try:
            stem = re.sub(r"(?i)(\.(geo)?json)?(\.gz|\.zip)?$", "", path.name)
            if len(slides := slides_named.get(stem, set())) != 1:
                raise InputError(
                    f"{path.name}: {len(slides) or 'none'} of this run's slides {'have' if slides else 'has'} that "
                    f"name. Name the file by its slide_id, such as {rows[0].slide_id}.geojson."
                )
            outlined[path] = _outlined(path, *slides)
        except InputError as error:
            problems += error.problems
    # Our own maps may be given back, but never beside what a person drew.
    drawn, regions = any(_classed(areas[True]) for areas in outlined.values()), []
    for path, areas in outlined.items():
        regions += (classed := _classed(areas[drawn]))
        if not classed:
            problems.append(
                f"{path.name}: it has no outlined area with a class. Set the classes in QuPath, and export it again."
            )
        elif unclassed := len(areas[drawn]) - len(classed):
            warnings.append(f"{path.name}: {unclassed} areas have no class, or an ignored one, and are not used.")
    if problems:
        raise InputError(*abridged(problems, parameter))
    first = first_spellings(region.label for region in regions)
    return [replace(region, label=first[region.label]) for region in regions]


def _classed(regions: list[Region]) -> list[Region]:
    """QuPath marks the classes that it ignores with a star."""
    return [region for region in regions if region.label and not region.label.endswith("*")]


def _outlined(path: Path, slide: str) -> dict[bool, list[Region]]:
    """By whether a person drew them. The others are tiles."""
    areas: dict[bool, list[Region]] = {True: [], False: []}
    try:
        for feature in read_features(path):
            if not is_drawn(feature) and qupath_role(feature) != "tile":
                continue
            label = (qupath_class(feature.get("properties") or {}) or "").strip()
            for polygon in polygons_in(feature):
                rings = [np.asarray_chkfinite(ring, float)[:, [0, 1]].tolist() for ring in polygon]
                areas[is_drawn(feature)].append(Region(slide, label, [[(x, y) for x, y in ring] for ring in rings]))
    except MALFORMED as error:
        raise InputError(
            f"{path.name}: it cannot be read ({str(error)[:200]}). In QuPath, use File > Export objects as GeoJSON."
        ) from None
    return areas
