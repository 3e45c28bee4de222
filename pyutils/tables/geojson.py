"""The parts of GeoJSON that several readers need."""

from collections.abc import Iterator
from typing import Any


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
