"""Read single tiles again, by their stored coordinates."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pyutils.slides.album import album_tiles, albums_of
from pyutils.slides.grid import TileGrid
from pyutils.slides.opening import damage_reported, open_slide
from pyutils.slides.reader import TileReader
from pyutils.task.errors import SlideError


def cut_tiles(path: Path, corners: Sequence[Sequence[int]], about: Mapping[str, Any]) -> list[np.ndarray]:
    """`(px, px, 3)` as the encoder saw each. `about` is what the slide's feature file says of itself."""
    grid, recipe = TileGrid(np.array(corners), about["slide"]["tile_level0_px"]), about["recipe"]
    with damage_reported(path):
        if albums := albums_of(path):
            return album_tiles(albums, corners, side=grid.side, px=recipe["tile_px"])
        reader = TileReader(
            open_slide(path), grid, tile_px=recipe["tile_px"], block_tiles=1, apply_icc=recipe["apply_icc"]
        )
        blocks = [reader.read(block) for block in range(len(reader))]
    if any(block.dropped for block in blocks):
        raise SlideError("A tile that was encoded can no longer be read. Copy the slide again.")
    return [block.pixels[0] for block in blocks]


def tiles_to_show(path: Path, corners: Sequence[Sequence[int]], *, side: int) -> list[np.ndarray]:
    """The same for tiles of `side` level-0 pixels, at the size that the report shows and in the stored colours."""
    return cut_tiles(path, corners, {"slide": {"tile_level0_px": side}, "recipe": {"tile_px": 224, "apply_icc": False}})
