"""Where the tiles lie."""

import hashlib
import json
import zlib
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from pyutils.slides.slide import Box
from pyutils.tables.features import GRID, SLIDE_IDENTITY, SlideFeatures, Stamp, grid_stamp


@dataclass(frozen=True)
class TileGrid:
    """Square tiles in level-0 pixels, row by row."""

    corners: np.ndarray  # (tiles, 2): x and y of the top left
    side: int

    def __len__(self) -> int:
        return len(self.corners)

    def take(self, which: np.ndarray) -> "TileGrid":
        return replace(self, corners=self.corners[which])


def read_grid(path: Path) -> tuple[TileGrid, Stamp]:
    """A stored grid, and what its file says of the recipe and the slide."""
    table, stamp = GRID.read(path), grid_stamp(path)
    return TileGrid(np.column_stack([table["x"], table["y"]]), stamp["slide"]["tile_level0_px"]), stamp


def grid_digest(path: Path) -> str:
    """Of a stored grid: the slide's bytes, its scale and where its tiles lie. It is half of a feature's key."""
    grid, stamp = read_grid(path)
    facts = [stamp["recipe"], [stamp["slide"].get(name) for name in SLIDE_IDENTITY], stamp["simulated"]]
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode() + grid.corners.astype("<i8").tobytes()).hexdigest()


def tile_grid(bounds: Box, *, tile_um: float, mpp: float) -> TileGrid:
    """Every whole tile of the scanned area, without overlap, from its top left corner."""
    side = round(tile_um / mpp)
    x, y = np.meshgrid(np.arange(bounds.width // side), np.arange(bounds.height // side))
    return TileGrid(np.column_stack([x.ravel(), y.ravel()]) * side + (bounds.x, bounds.y), side)


def spacing(corners: np.ndarray) -> int:
    """The likely side of tiles at `(tiles, 2)` corners whose file does not say: the usual step between them."""
    steps = []
    for along, across in (corners.T, corners.T[::-1]):
        order = np.lexsort((along, across))
        steps += np.diff(along[order])[np.diff(across[order]) == 0].tolist()
    return max(int(np.median(steps)), 1) if steps else 1


def tile_side(slide: SlideFeatures) -> int | None:
    """In level-0 pixels, if the tiles have positions."""
    return None if slide.corners is None else int(slide.facts.get("tile_level0_px") or spacing(slide.corners))


def coverage(grid: TileGrid, mask: np.ndarray, bounds: Box) -> np.ndarray:
    """The share of each tile that a `(height, width)` bool mask of `bounds` covers."""
    size = np.array(mask.shape[::-1])
    scale = size / (bounds.width, bounds.height)
    start = np.minimum(np.round((grid.corners - (bounds.x, bounds.y)) * scale).astype(int), size - 1)
    end = np.clip(np.round((grid.corners - (bounds.x, bounds.y) + grid.side) * scale).astype(int), start + 1, size)
    (left, top), (right, bottom) = start.T, end.T
    total = cv2.integral(mask.astype(np.uint8))
    covered = total[bottom, right] - total[top, right] - total[bottom, left] + total[top, left]
    return np.asarray(covered / (end - start).prod(axis=1))


def seeded_sample(tiles: int, *, size: int, seed: int, slide_id: str) -> np.ndarray:
    """The sorted positions of at most `size` tiles. A larger sample contains the smaller ones."""
    return np.sort(np.random.default_rng([seed, zlib.crc32(slide_id.encode())]).permutation(tiles)[:size])


def grid_tissue_mm2(path: Path) -> float:
    """Of a stored grid's slide, before any sample of its tiles was drawn."""
    stamp = grid_stamp(path)
    return float(stamp["slide"]["tissue_tiles"] * stamp["recipe"]["tile_um"] ** 2 / 1e6)
