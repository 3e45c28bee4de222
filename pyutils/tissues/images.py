"""Encode the image files that are examples of named types."""

from collections.abc import Sequence
from pathlib import Path

from pyutils.encoders.examples import embed_examples
from pyutils.encoders.recipe import Encoder
from pyutils.readers.concepts import ConceptRow
from pyutils.tissues.tables import EXAMPLES


def run_images(
    rows: Sequence[ConceptRow], images: Sequence[Path], encoder: Encoder, weights: Path, out: Path, *, threads: int
) -> None:
    """`images` are the files that the rows name, each once, in their order."""
    embedded = embed_examples(rows, images, encoder, weights, threads=threads)
    own = [(row, tiles) for row, tiles in embedded if row.encoder in ("", encoder.name)]
    EXAMPLES.write(out, [{"type": row.label, "embedding": tile} for row, tiles in own for tile in tiles])
