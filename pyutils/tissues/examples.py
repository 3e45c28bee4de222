"""Take the examples of named types from the features of a batch of slides."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from matplotlib.path import Path as Outline

from pyutils.slides.grid import seeded_sample, tile_side
from pyutils.tables.features import SlideFeatures
from pyutils.task.errors import InputError
from pyutils.tissues.inputs import Region, TypeExamples
from pyutils.tissues.tables import EXAMPLES

# Of one type on one slide.
MOST_EXAMPLES = 200


def run_examples(named: TypeExamples, encoder: str, slides: Iterable[SlideFeatures], out: Path) -> None:
    EXAMPLES.write_parts(out, (list(_examples(named, encoder, slide)) for slide in slides))


def _examples(named: TypeExamples, encoder: str, slide: SlideFeatures) -> Iterator[dict[str, object]]:
    annotated = annotated_tiles([own for own in named.regions if own.slide_id == slide.slide_id], slide)
    rows = [row for row in named.rows_for(encoder) if row.slide_id == slide.slide_id]
    for name in named.names(encoder):
        tiles = np.flatnonzero(annotated == name)
        for row in (row for row in rows if row.label == name):
            tiles = np.union1d(tiles, row.tiles_in(len(slide.embeddings), slide.corners, tile_side(slide)))
        for tile in tiles[seeded_sample(len(tiles), size=MOST_EXAMPLES, seed=0, slide_id=slide.slide_id)]:
            yield {"type": name, "slide_id": slide.slide_id, "embedding": slide.embeddings[tile]}


def annotated_tiles(regions: Sequence[Region], slide: SlideFeatures) -> np.ndarray:
    """Each tile's class or None, by where its middle lies. Of regions that overlap, the smallest decides."""
    labels = np.full(len(slide.embeddings), None, object)
    if not regions:
        return labels
    if slide.corners is None:
        raise InputError(
            f"--tissue_types: slide '{slide.slide_id}' is annotated, and its features have no tile positions. Give "
            "features with coordinates, or a table that names the examples by row."
        )
    middles = slide.corners + (tile_side(slide) or 0) / 2 - slide.qupath_origin
    for region in sorted(regions, key=lambda own: -cv2.contourArea(np.array(own.rings[0], np.float32))):
        outer = np.array(region.rings[0])
        near = np.flatnonzero(((middles >= outer.min(axis=0)) & (middles <= outer.max(axis=0))).all(axis=1))
        inside = np.logical_xor.reduce([Outline(ring).contains_points(middles[near]) for ring in region.rings])
        labels[near[inside]] = region.label
    if not labels.any():
        raise InputError(
            f"--tissue_types: no tile of slide '{slide.slide_id}' has its middle in an annotation. Draw larger ones, "
            "on the same slide at its full resolution."
        )
    return labels
