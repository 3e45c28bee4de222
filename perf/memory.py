"""Peak memory of tiling and of encoding, on slides of 10,000 and of 100,000 tiles.

A stand-in with 1,024 outputs replaces the model, which would take hours and only add the same amount to both.
"""

import multiprocessing
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import click

from perf.mosaic import THREADS, real_fields, tiled, write_mosaic
from perf.resident import peak_mb
from pyutils.task.batch import StagedSlide

TARGET = 1.2


def tile(path: Path) -> int:
    return len(tiled(path))


def encode(path: Path) -> int:
    import torch

    from pyutils.encoders.embedder import Embedder
    from pyutils.encoders.encoding import Encoding, encode_slides
    from pyutils.encoders.engines import CpuEngine
    from pyutils.encoders.recipe import Encoder

    network = torch.nn.Sequential(torch.nn.AvgPool2d(1, 56), torch.nn.Flatten(), torch.nn.Linear(48, 1024))
    record = Encoder("stand_in", "timm", None, tile_px=224, mean=(0, 0, 0), std=(1, 1, 1))
    engine = CpuEngine([Embedder(record, network, torch.device("cpu"), mixed=False)], threads=THREADS)
    ((row,),) = encode_slides([StagedSlide(path.stem, path)], engine, Encoding(path.parent / "grids", path.parent))
    return row.n_tiles or 0


def measured(step: Callable[[Path], int], path: Path) -> tuple[int, float]:
    return step(path), peak_mb()


@click.command(help=__doc__)
def main() -> None:
    peaks = []
    for side in (47, 148):
        with tempfile.TemporaryDirectory() as folder:
            path, found = write_mosaic(Path(folder) / "mosaic.svs", real_fields(), side=side), []
            for step in (tile, encode):
                with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                    tiles, peak = process.submit(measured, step, path).result()
                click.echo(f"{step.__name__:6} {tiles:7,} tiles: {peak:.0f} MB")
                found.append(peak)
        peaks.append(found)
    ratios = [large / small for small, large in zip(*peaks, strict=True)]
    click.echo(f"ratios: tiling {ratios[0]:.2f}, encoding {ratios[1]:.2f} (target {TARGET})")
    if max(ratios) > TARGET:
        raise click.ClickException("a target was missed")


if __name__ == "__main__":
    main()
