"""Take the examples of named types from the features of a batch of slides."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from pyutils.slides.annotated import annotated_tiles
from pyutils.slides.grid import seeded_sample, tile_side
from pyutils.tables.features import SlideFeatures
from pyutils.tissues.inputs import TypeExamples
from pyutils.tissues.tables import EXAMPLES, Example, ReadSlides

# Of one type on one slide.
MOST_EXAMPLES = 200


def run_examples(named: TypeExamples, encoder: str, features: ReadSlides, out: Path) -> None:
    EXAMPLES.write_parts(out, (list(_examples(named, encoder, slide)) for slide in features(named.slides)))


def _examples(named: TypeExamples, encoder: str, slide: SlideFeatures) -> Iterator[Example]:
    annotated = annotated_tiles(named.regions, slide)
    rows = [row for row in named.rows_for(encoder) if row.slide_id == slide.slide_id]
    for name in named.names(encoder):
        tiles = np.flatnonzero(annotated == name)
        for row in (row for row in rows if row.label == name):
            tiles = np.union1d(tiles, row.tiles_in(len(slide.embeddings), slide.corners, tile_side(slide)))
        for tile in tiles[seeded_sample(len(tiles), size=MOST_EXAMPLES, seed=0, slide_id=slide.slide_id)]:
            yield Example(name, slide.slide_id, slide.embeddings[tile])
