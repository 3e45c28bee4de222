"""Encode the image files that are examples of named types."""

from pathlib import Path

from pyutils.encoders.examples import embed_examples
from pyutils.encoders.recipe import Encoder
from pyutils.readers.concepts import ConceptRow
from pyutils.task.command import Staged
from pyutils.tissues.tables import EXAMPLES, Example


def run_images(
    rows: list[ConceptRow], images: Staged, encoder: Encoder, weights: Staged, threads: int, out: Path
) -> None:
    """`images` are the files that the rows name, each once, in their order."""
    examples = [
        Example(row.label, None, tile)
        for row, tiles in embed_examples(rows, images, encoder, weights[0], threads=threads)
        if row.encoder in ("", encoder.name)
        for tile in tiles
    ]
    EXAMPLES.write(out, examples)
