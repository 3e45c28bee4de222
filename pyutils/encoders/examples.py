"""Image files as example tiles."""

from pathlib import Path

import numpy as np
from PIL import Image

from pyutils.encoders.recipe import Encoder
from pyutils.slides.resample import resize_into
from pyutils.task.errors import InputError

MOST_PIXELS = 4096**2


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
