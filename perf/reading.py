"""Read 40× slides as 224-pixel tiles at 20×: against per-tile OpenSlide, and against peers, on the same cores."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median

import click
import numpy as np
import openslide
from PIL import Image

from perf.mosaic import THREADS, real_fields, tiled, write_mosaic
from pyutils.encoders.stream import read_ahead
from pyutils.slides.grid import TileGrid
from pyutils.slides.opening import open_slide
from pyutils.slides.reader import TileReader, plain_buffer

TARGET_OPENSLIDE, TARGET_PEERS = 4.5, 4
# Name, scale, codec and fields a side. The targets are for the first.
SLIDES = [("JPEG, 0.25", 0.25, "jpeg", 22), ("JPEG, 0.2527", 0.2527, "jpeg", 22), ("JPEG 2000, 0.25", 0.25, "j2k", 10)]
# Each peer is tried at each of its settings: a reader and a number of workers.
PEER_SETTINGS = {
    "lazyslide": [("openslide", THREADS), ("fastslide", 0)],
    "slide2vec": [("cucim", THREADS), ("openslide", THREADS)],
    "tiatoolbox": [("openslide", THREADS)],
}


def ours(path: Path, grid: TileGrid) -> float:
    start = time.perf_counter()
    opener = lambda: TileReader(open_slide(path), grid, tile_px=224, block_tiles=128)  # noqa: E731
    for _ in read_ahead([opener], threads=THREADS, allocate=plain_buffer):
        pass
    return len(grid) / (time.perf_counter() - start)


def per_tile(path: Path, grid: TileGrid) -> float:
    start = time.perf_counter()
    with openslide.OpenSlide(path) as slide, ThreadPoolExecutor(THREADS) as pool:

        def read(corner: tuple[int, int]) -> int:
            tile = slide.read_region(corner, 0, (grid.side, grid.side)).convert("RGB")
            return np.asarray(tile.resize((224, 224), Image.Resampling.BILINEAR)).size

        sum(pool.map(read, grid.corners.tolist()))
    return len(grid) / (time.perf_counter() - start)


def peer(name: str, python: Path, reader: str, workers: int, path: Path) -> float:
    command = [str(python), "-m", f"perf.peers.run_{name}", str(path), reader, str(workers)]
    done = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | {"WANDB_MODE": "disabled"}, timeout=900
    )
    if done.returncode:
        raise click.ClickException(f"{name} failed:\n{done.stderr[-2000:]}")
    return float(done.stdout.rpartition("tiles/s ")[2].split()[0])


@click.command(help=__doc__)
@click.option(
    "--peers", type=click.Path(exists=True, path_type=Path), help="Holds a virtual environment named for each."
)
@click.option("--repeats", default=3)
def main(peers: Path | None, repeats: int) -> None:
    missed = False
    for position, (title, mpp, codec, side) in enumerate(SLIDES):
        with tempfile.TemporaryDirectory() as folder:
            path = write_mosaic(Path(folder) / "mosaic.svs", real_fields(), side=side, mpp=mpp, codec=codec)
            grid = tiled(path)
            readers: dict[str, Callable[[], float]] = {
                "histosignal": partial(ours, path, grid),
                "per-tile OpenSlide": partial(per_tile, path, grid),
            }
            for name, settings in PEER_SETTINGS.items() if peers and not position else ():
                assert peers
                python = peers / name / "bin" / "python"
                readers |= {f"{name} ({r}, {n} workers)": partial(peer, name, python, r, n, path) for r, n in settings}
            rounds = [{name: read() for name, read in readers.items()} for _ in range(repeats)]
        click.echo(f"{title} µm/px: {len(grid):,} tiles, {THREADS} threads, median of {repeats} interleaved runs")
        rates = {name: median(found[name] for found in rounds) for name in readers}
        for name, rate in rates.items():
            ratio = rates["histosignal"] / rate
            target = (
                0 if position or name == "histosignal" else TARGET_OPENSLIDE if "per-tile" in name else TARGET_PEERS
            )
            click.echo(f"  {name:40} {rate:7.0f} tiles/s {ratio:5.1f}×" + (f" (target {target})" if target else ""))
            missed |= ratio < target
    if missed:
        raise click.ClickException("a target was missed")


if __name__ == "__main__":
    main()
