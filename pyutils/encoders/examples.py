"""Image files as example tiles."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from pyutils.encoders.embedder import Embedder
from pyutils.encoders.networks import load_network
from pyutils.encoders.recipe import Encoder
from pyutils.readers.concepts import ConceptRow
from pyutils.slides.resample import resize_into
from pyutils.task.errors import InputError

MOST_PIXELS = 4096**2


def embed_examples(
    rows: Sequence[ConceptRow], images: Sequence[Path], encoder: Encoder, weights: Path, *, threads: int
) -> Iterator[tuple[ConceptRow, np.ndarray]]:
    """Each row that names an image, with its `(tiles, dimensions)`. `images` has those files, each once, in order."""
    torch.set_num_threads(threads)
    if files := dict(zip(dict.fromkeys(row.image for row in rows if row.image), images, strict=True)):
        embedder = Embedder(encoder, load_network(encoder, weights), torch.device("cpu"), mixed=False)
        for row in (row for row in rows if row.image):
            tiles = example_tiles(files[row.image], encoder, mpp=row.mpp, place=row.place)
            yield row, torch.cat([embedder.embed(part) for part in torch.tensor(tiles).split(8)]).numpy()


def example_tiles(path: Path, encoder: Encoder, *, mpp: float | None, place: str) -> np.ndarray:
    """`(tiles, px, px, 3)`. With `mpp`, the whole tiles around its middle; without, its middle square as one tile."""
    try:
        with Image.open(path) as image:
            if image.width * image.height > MOST_PIXELS:
                raise ValueError("it is over 4,096 × 4,096 pixels")
            pixels = np.asarray(
                Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert("RGB")
            )
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        detail = str(error).replace(str(path), path.name)
        raise InputError(
            f"{place}: '{path.name}' cannot be used ({detail}). Give a tile as PNG, JPEG or TIFF."
        ) from None
    size, px = np.array(pixels.shape[:2]), encoder.tile_px or 0
    side = round(px * encoder.tile_mpp / mpp) if mpp else size.min()
    if side > size.min():
        raise InputError(
            f"{place}: '{path.name}' is {size[1]} × {size[0]} pixels, and a tile of {encoder.name} takes {side} at "
            f"{mpp} µm/px. Give a larger image."
        )
    rows, columns = (
        range(length % side // 2, length - side + 1, side) if mpp else [(length - side) // 2] for length in size
    )
    tiles = np.empty((len(rows) * len(columns), px, px, 3), np.uint8)
    for tile, (y, x) in zip(tiles, ((y, x) for y in rows for x in columns), strict=True):
        resize_into(tile, pixels[y : y + side, x : x + side])
    return tiles
