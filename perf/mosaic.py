"""Large slides to measure on: mosaics of real H&E fields, or of simulated ones, in Aperio's layout."""

import os
from pathlib import Path

import click
import cv2
import imagecodecs
import numpy as np
import tifffile
from PIL import Image

from pyutils.encoders.catalogue import CATALOGUE
from pyutils.encoders.download import download
from pyutils.encoders.recipe import Encoder
from pyutils.encoders.weights import resolve
from pyutils.simulate.tissue import Staining, Tissue, draw_tissue
from pyutils.slides.grid import TileGrid, read_grid
from pyutils.slides.settings import Tiling
from pyutils.slides.tiling import tile_slides
from pyutils.task.batch import StagedSlide

FIELD_PX, STORED_PX = 960, 240
DATA = Path(os.environ.get("HISTOSIGNAL_TEST_DATA", "../shared/data")).resolve()
THREADS = len(os.sched_getaffinity(0))


def real_fields() -> list[np.ndarray]:
    folder = DATA / "tiles"
    files = sorted(folder.glob("*.jpg"))
    if not files:
        raise click.ClickException(f"{folder} has no H&E fields. Set HISTOSIGNAL_TEST_DATA.")
    return [np.asarray(Image.open(file))[:FIELD_PX, :FIELD_PX] for file in files]


def dinov2() -> tuple[Encoder, Path]:
    """The real model of the benchmarks, and its weights."""
    weights = Path(".cache/models/dinov2_small")
    if not weights.exists():
        download(CATALOGUE["dinov2_small"], weights)
    return resolve(CATALOGUE["dinov2_small"], weights), weights


def simulated_fields() -> list[np.ndarray]:
    images = [draw_tissue(Tissue(0.6, 0.05, 0.5), Staining(), tiles=9, rng=np.random.default_rng(n)) for n in range(8)]
    return [
        cv2.resize(image[300:780, 300:780], (FIELD_PX, FIELD_PX), interpolation=cv2.INTER_CUBIC) for image in images
    ]


def write_mosaic(path: Path, fields: list[np.ndarray], *, side: int, mpp: float = 0.25, codec: str = "jpeg") -> Path:
    """`side` × `side` fields inside a margin of glass, with levels 1, 4 and 16 times smaller."""
    fields = [*fields, np.full_like(fields[0], 242)]
    layout = np.pad(np.random.default_rng(0).integers(len(fields) - 1, size=(side, side)), 2, constant_values=-1)
    description = f"Aperio Image Library, a mosaic for benchmarks\n|AppMag = {round(10 / mpp / 10) * 10}|MPP = {mpp}"
    options = {"tile": (STORED_PX, STORED_PX), "description": description, "metadata": None}
    stored = {"compression": 33005, "photometric": "rgb"}
    if codec == "jpeg":
        stored = {"compression": 7, "photometric": "ycbcr", "subsampling": (2, 2)}
    with tifffile.TiffWriter(path, bigtiff=True) as tiff:
        for downsample in (1, 4):
            n = 4 // downsample
            parts = [
                [[_encoded(t, codec) for t in np.hsplit(r, n)] for r in np.vsplit(_shrunk(f, downsample), n)]
                for f in fields
            ]
            tiles = (tile for row in layout for y in range(n) for field in row for tile in parts[field][y])
            shape = (*(len(layout) * n * STORED_PX,) * 2, 3)
            tiff.write(tiles, shape=shape, dtype=np.uint8, **stored, **options)
        small = [_shrunk(field, 16) for field in fields]
        tiff.write(
            np.vstack([np.hstack([small[field] for field in row]) for row in layout]), compression="jpeg", **options
        )
    return path


def tiled(path: Path) -> TileGrid:
    """Run the tiling step into the slide's folder."""
    (row,) = tile_slides([StagedSlide(path.stem, path)], tiling=Tiling(224, 0.5), out=path.parent, threads=1)
    if row.status != "ok":
        raise click.ClickException(str(row.reason))
    return read_grid(path.parent / "grids" / f"{path.stem}.parquet")[0]


def _shrunk(field: np.ndarray, factor: int) -> np.ndarray:
    return np.asarray(cv2.resize(field, (FIELD_PX // factor,) * 2, interpolation=cv2.INTER_AREA))


def _encoded(tile: np.ndarray, codec: str) -> bytes:
    tile = np.ascontiguousarray(tile)
    if codec == "jpeg":
        return bytes(imagecodecs.jpeg8_encode(tile, 80, subsampling="420"))
    return bytes(imagecodecs.jpeg2k_encode(tile, 38, codecformat="j2k", reversible=False))
