"""Small pictures of a slide's tiles, which stand in for it in the report once it is deleted. It is a ZIP of JPEGs."""

import io
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import IO
from zipfile import ZipFile

import numpy as np
import simplejpeg
from PIL import Image

from pyutils.slides.grid import TileGrid
from pyutils.slides.reader import TileReader
from pyutils.slides.slide import Slide
from pyutils.task.errors import SlideError

SUFFIX = ".pictures.zip"
# With more tiles than this, pictures have half the side. They then take about as much disk as the features.
FULL_SIZE_TILES, FULL_PX, QUALITY = 2000, 224, 75


def write_album(slide: Slide, corners: Collection[tuple[int, ...]], side: int, path: Path) -> None:
    grid = TileGrid(np.array(sorted(corners, key=lambda corner: corner[::-1])), side)
    px = FULL_PX if len(grid) <= FULL_SIZE_TILES else FULL_PX // 2
    reader = TileReader(slide, grid, tile_px=px, block_tiles=64, resampling="lanczos")
    with ZipFile(path, "w") as album:
        for block in map(reader.read, range(len(reader))):
            for (x, y), tile in zip(block.corners, block.pixels, strict=True):
                album.writestr(f"{side}_{x}_{y}.jpg", simplejpeg.encode_jpeg(tile, QUALITY, colorsubsampling="420"))


def album_corners(file: IO[bytes]) -> set[tuple[int, ...]]:
    with ZipFile(file) as album:
        return {tuple(map(int, name.removesuffix(".jpg").split("_")[1:])) for name in album.namelist()}


def albums_of(path: Path) -> list[Path]:
    """None, unless `path` is a folder of them in a slide's place."""
    return sorted(path.glob(f"*{SUFFIX}"))


def album_tiles(albums: Sequence[Path], corners: Sequence[Sequence[int]], *, side: int, px: int) -> list[np.ndarray]:
    names = [f"{side}_{x}_{y}.jpg" for x, y in corners]
    for path in albums:
        with ZipFile(path) as album:
            if set(names) <= set(album.namelist()):
                images = (Image.open(io.BytesIO(album.read(name))) for name in names)
                return [np.asarray(image.resize((px, px), Image.Resampling.BICUBIC)) for image in images]
    raise SlideError("The slide was fetched and deleted, and no picture of this tile was kept.")
