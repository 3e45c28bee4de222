"""The user's own choice of where to tile: a mask image, or GeoJSON regions."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from pyutils.readers.geojson import MALFORMED, is_drawn, polygons_in, qupath_role, read_features
from pyutils.slides.flat_image import MAX_PIXELS
from pyutils.slides.overview import Overview
from pyutils.slides.slide import Box, Level
from pyutils.task.errors import SlideError

SUBPIXEL_BITS = 8


def read_regions(path: Path, overview: Overview, *, whole: Level) -> np.ndarray:
    """`(height, width)` bool over the overview."""
    try:
        if path.name.lower().endswith(("json", ".gz", ".zip")):
            return _rasterise(read_features(path), overview)
        return _mask_image(path, overview, whole)
    except MALFORMED as error:
        detail = str(error).replace(str(path), path.name)
        raise SlideError(
            f"Its mask {path.name} cannot be read ({type(error).__name__}: {detail}). "
            "Give a PNG or TIFF that is 0 outside the regions, or GeoJSON polygons in level-0 pixels."
        ) from None


def _mask_image(path: Path, overview: Overview, whole: Level) -> np.ndarray:
    with Image.open(path, formats=["PNG", "TIFF", "BMP"]) as image:
        if image.width * image.height > MAX_PIXELS:
            raise SlideError(f"Its mask {path.name} has over {MAX_PIXELS:,} pixels. Save it at a lower resolution.")
        x_scale, y_scale = image.width / whole.width, image.height / whole.height
        if abs(whole.height * x_scale - image.height) > 1 + 0.01 * image.height + whole.height / whole.width:
            raise SlideError(
                f"Its mask {path.name} is {image.width} × {image.height}, another shape than the slide's "
                f"{whole.width} × {whole.height}. Give a mask of the whole slide, at any resolution."
            )
        values: np.ndarray = np.asarray(image.convert("RGBA") if len(image.getbands()) > 1 else image)
    inside = values != 0 if values.ndim == 2 else values[..., :3].any(axis=2) & (values[..., 3] > 0)
    height, width = overview.unreadable.shape
    x, y, across, down = overview.bounds
    columns = ((x + (np.arange(width) + 0.5) * across / width) * x_scale).astype(int)
    rows = ((y + (np.arange(height) + 0.5) * down / height) * y_scale).astype(int)
    return np.asarray(inside.take(rows, axis=0, mode="clip").take(columns, axis=1, mode="clip"))


def _rasterise(features: list[dict[str, Any]], overview: Overview) -> np.ndarray:
    mask = np.zeros(overview.unreadable.shape, np.uint8)
    scale = np.array(mask.shape[::-1]) / (overview.bounds.width, overview.bounds.height)
    polygons = list(_polygons(list(filter(is_drawn, features)) or features, overview.bounds))
    if not polygons:
        raise ValueError("there is no polygon")
    # One polygon at a time: within a call, overlaps cancel, which is right only for a polygon's own holes.
    for rings in polygons:
        points = [ring * scale - 0.5 for ring in rings]
        cv2.fillPoly(
            mask, [np.round(ring * 2**SUBPIXEL_BITS).astype(np.int32) for ring in points], 1, shift=SUBPIXEL_BITS
        )
    return mask.view(bool)


def _polygons(features: list[dict[str, Any]], scanned: Box) -> Iterator[list[np.ndarray]]:
    """Each one's rings, counted from the corner of the scanned area, as QuPath's already are."""
    for feature in features:
        corner = (0, 0) if qupath_role(feature) else (scanned.x, scanned.y)
        for polygon in polygons_in(feature):
            yield [np.asarray_chkfinite([point[:2] for point in ring], float) - corner for ring in polygon]
