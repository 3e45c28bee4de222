"""Peak memory of reducing one simulated slide by every pooling method and a tile budget, over the slide's size."""

import multiprocessing
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import click
import numpy as np

from perf.resident import peak_mb
from pyutils.pooling.methods import METHODS
from pyutils.pooling.reduced import reduce_slide
from pyutils.tables.features import feature_writer

TARGET = 2
SHAPES = ((10_000, 1024), (40_000, 2560))


def write_slide(path: Path, tiles: int, width: int) -> None:
    """In shuffled order, as a file from elsewhere may be."""
    rng = np.random.default_rng(0)
    corners = 224 * np.column_stack(np.divmod(rng.permutation(tiles), 200))
    with feature_writer(path, {"recipe": {}, "slide": {}}) as writer:
        for rows in np.array_split(corners, tiles // 2500):
            writer.append(rng.standard_normal((len(rows), width), np.float32), rows)


def peak_after(path: Path) -> float:
    reduce_slide(path, poolings=list(METHODS), budgets=[200, 100_000], seed=0)
    return peak_mb()


@click.command(help=__doc__)
def main() -> None:
    ratios = []
    for tiles, width in SHAPES:
        with tempfile.TemporaryDirectory() as folder:
            write_slide(path := Path(folder, "slide.parquet"), tiles, width)
            # Libraries load when first used, so a tiny slide goes first.
            write_slide(tiny := Path(folder, "tiny.parquet"), 2500, 4)
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                libraries, peak = process.map(peak_after, [tiny, path])
        size = 4 * tiles * width / 2**20
        ratios.append((peak - libraries) / size)
        click.echo(f"{tiles:,} × {width:,}: {peak:.0f} MB, or {libraries:.0f} and {ratios[-1]:.2f} times its size")
    if max(ratios) > TARGET:
        raise click.ClickException(f"the target of {TARGET} was missed")


if __name__ == "__main__":
    main()
