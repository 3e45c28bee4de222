"""The parts of GeoJSON that several readers need."""

import re
from collections.abc import Iterator
from typing import Any

from pyutils.tables.spelling import spelling_key


def features_in(document: dict | list) -> list:
    return document if isinstance(document, list) else document.get("features", [document])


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
