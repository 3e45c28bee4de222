"""The parts of GeoJSON that several readers need."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pyutils.readers.packed import DAMAGED, open_unpacked
from pyutils.readers.spelling import spelling_key

MAX_JSON_BYTES = 200_000_000
# What reading a damaged file, or one of another structure, raises.
MALFORMED = (ValueError, TypeError, LookupError, AttributeError, *DAMAGED)


def read_features(path: Path) -> list[dict[str, Any]]:
    with open_unpacked(path) as file:
        data = file.read(MAX_JSON_BYTES + 1)
    if len(data) > MAX_JSON_BYTES:
        raise ValueError(f"it has over {MAX_JSON_BYTES:,} bytes, which is the limit")
    document = json.loads(data)
    return list(filter(None, document if isinstance(document, list) else document.get("features", [document])))


def is_drawn(feature: dict[str, Any]) -> bool:
    """Whether a person outlined it. QuPath also exports what programs found, such as our own tiles."""
    return qupath_role(feature) not in ("cell", "detection", "tile")


def polygons_in(node: Any) -> Iterator[list]:
    """The rings of each polygon in any part of a GeoJSON document."""
    if isinstance(node, list):
        for member in node:
            yield from polygons_in(member)
    elif node is None:
        return
    elif node["type"] == "Polygon":
        yield node["coordinates"]
    elif node["type"] == "MultiPolygon":
        yield from node["coordinates"]
    else:
        yield from polygons_in([node.get(key) for key in ("features", "geometry", "geometries")])


def qupath_class(properties: dict[str, Any]) -> str | None:
    label = properties.get("classification") or {}
    return label.get("name") or ": ".join(label.get("names", ())) or None


def qupath_role(feature: dict[str, Any]) -> str:
    """Such as `annotation` or `cell`, as any version of QuPath writes it. Empty if the feature is not QuPath's."""
    properties, in_id = feature.get("properties") or {}, re.fullmatch(r"Path(\w+)Object", str(feature.get("id")))
    return spelling_key(properties.get("objectType") or properties.get("object_type") or (in_id[1] if in_id else ""))
