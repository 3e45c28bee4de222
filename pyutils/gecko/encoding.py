"""Encode the concepts' texts and example images."""

from collections.abc import Sequence
from pathlib import Path

import torch

from pyutils.encoders.examples import embed_examples
from pyutils.encoders.recipe import Encoder
from pyutils.encoders.text import embed_texts
from pyutils.gecko.concepts import CONCEPTS, named_concepts, with_examples, with_texts
from pyutils.readers.concepts import ConceptRow
from pyutils.tables.arrays import write_arrays


def encode_concepts(
    rows: list[ConceptRow], images: Sequence[Path], encoder: Encoder, weights: Path, out: Path, *, threads: int
) -> None:
    """`images` are the files that the rows name, each once, in their order."""
    torch.set_num_threads(threads)
    found, numbers = named_concepts(rows)
    if found.has_text.any():
        found = with_texts(found, rows, lambda texts: embed_texts(encoder, weights, texts))
    number_of = dict(zip(rows, numbers, strict=True))
    for row, tiles in embed_examples(rows, images, encoder, weights, threads=threads):
        if (number := number_of[row]) is not None:
            found = with_examples(found, [(number, tiles)])
    arrays, about = found.stored()
    write_arrays(out, CONCEPTS, arrays, {"concepts": about})
