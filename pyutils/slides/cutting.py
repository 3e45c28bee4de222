"""Read single tiles again, by their stored coordinates."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pyutils.slides.album import album_tiles, albums_of
from pyutils.slides.grid import TileGrid
from pyutils.slides.opening import damage_reported, open_slide
from pyutils.slides.reader import TileReader
from pyutils.tables.pictures import SHOWN_PX
from pyutils.task.errors import SlideError


def tiles_to_show(
    path: Path, corners: Sequence[Sequence[int]], *, side: int, px: int = SHOWN_PX, apply_icc: bool = False
) -> list[np.ndarray]:
    """`(px, px, 3)` for each tile of `side` level-0 pixels. `path` is a slide, or the folder of its albums."""
    with damage_reported(path):
        if albums := albums_of(path):
            return album_tiles(albums, corners, side=side, px=px)
        grid = TileGrid(np.array(corners), side)
        reader = TileReader(open_slide(path), grid, tile_px=px, block_tiles=1, apply_icc=apply_icc)
        blocks = [reader.read(block) for block in range(len(reader))]
    if any(block.dropped for block in blocks):
        raise SlideError("A tile that was encoded can no longer be read. Copy the slide again.")
    return [block.pixels[0] for block in blocks]
