"""Encode the concepts' texts and example images."""

from collections.abc import Sequence
from pathlib import Path

import torch

from pyutils.encoders.embedder import Embedder
from pyutils.encoders.examples import example_tiles
from pyutils.encoders.networks import load_network
from pyutils.encoders.recipe import Encoder
from pyutils.encoders.text import embed_texts
from pyutils.gecko.concepts import CONCEPTS, named_concepts, with_examples, with_texts
from pyutils.tables.arrays import write_arrays
from pyutils.tables.concepts import ConceptRow


def encode_concepts(
    rows: list[ConceptRow], images: Sequence[Path], encoder: Encoder, weights: Path, out: Path, *, threads: int
) -> None:
    """`images` are the files that the rows name, each once, in their order."""
    torch.set_num_threads(threads)
    found, numbers = named_concepts(rows)
    if found.has_text.any():
        found = with_texts(found, rows, lambda texts: embed_texts(encoder, weights, texts))
    if files := dict(zip(dict.fromkeys(row.image for row in rows if row.image), images, strict=True)):
        embedder = Embedder(encoder, load_network(encoder, weights), torch.device("cpu"), mixed=False)
        for row, number in zip(rows, numbers, strict=True):
            if row.image and number is not None:
                tiles = example_tiles(files[row.image], encoder, mpp=row.mpp, place=row.place)
                features = torch.cat([embedder.embed(part) for part in torch.tensor(tiles).split(8)])
                found = with_examples(found, [(number, features.numpy())])
    arrays, about = found.stored()
    write_arrays(out, CONCEPTS, arrays, {"concepts": about})
