"""The tiles that lie in annotated areas."""

from collections.abc import Sequence

import cv2
import numpy as np

from pyutils.readers.concepts import Region
from pyutils.slides.grid import tile_side
from pyutils.tables.features import SlideFeatures
from pyutils.task.errors import InputError


def annotated_tiles(regions: Sequence[Region], slide: SlideFeatures) -> np.ndarray:
    """Each tile's class or None, by where its middle lies. Of regions that overlap, the smallest decides."""
    labels = np.full(len(slide.embeddings), None, object)
    if not (regions := [region for region in regions if region.slide_id == slide.slide_id]):
        return labels
    if slide.corners is None:
        raise InputError(
            f"Slide '{slide.slide_id}' is annotated, and its features have no tile positions. Give "
            "features with coordinates, or a table that names the examples by row."
        )
    middles = slide.corners + (tile_side(slide) or 0) / 2 - slide.qupath_origin
    for region in sorted(regions, key=lambda region: -cv2.contourArea(np.array(region.rings[0], np.float32))):
        outer = np.array(region.rings[0])
        near = np.flatnonzero(((middles >= outer.min(axis=0)) & (middles <= outer.max(axis=0))).all(axis=1))
        inside = np.logical_xor.reduce([_inside(ring, middles[near]) for ring in region.rings])
        labels[near[inside]] = region.label
    if not labels.any():
        raise InputError(
            f"No tile of slide '{slide.slide_id}' has its middle in an annotation. Draw larger ones, "
            "on the same slide at its full resolution."
        )
    return labels


def _inside(ring: Sequence[tuple[float, float]], points: np.ndarray) -> np.ndarray:
    outline = np.array(ring, np.float32)
    return np.array([cv2.pointPolygonTest(outline, point, False) >= 0 for point in points.tolist()], bool)
