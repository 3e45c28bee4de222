"""Encode the concepts' texts and example images."""

from pathlib import Path

import torch

from pyutils.encoders.examples import embed_examples
from pyutils.encoders.recipe import Encoder
from pyutils.encoders.text import embed_texts
from pyutils.gecko.checkpoint import Checkpoint, save_checkpoint
from pyutils.gecko.concepts import Prior, named_concepts, with_examples, with_texts
from pyutils.readers.concepts import ConceptRow
from pyutils.task.command import Staged


def encode_concepts(
    rows: list[ConceptRow], images: Staged, encoder: Encoder, weights: Staged, threads: int, out: Path
) -> None:
    """`images` are the files that the rows name, each once, in their order. `weights` is one file or folder."""
    torch.set_num_threads(threads)
    concepts, numbers = named_concepts(rows)
    if concepts.has_text.any():
        concepts = with_texts(concepts, rows, lambda texts: embed_texts(encoder, weights[0], texts))
    number_of = dict(zip(rows, numbers, strict=True))
    for row, tiles in embed_examples(rows, images, encoder, weights[0], threads=threads):
        if (number := number_of[row]) is not None:
            concepts = with_examples(concepts, [(number, tiles)])
    save_checkpoint(Checkpoint(Prior(concepts)), out)
