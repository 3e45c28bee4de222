#!/usr/bin/env python3
"""Lay tiles over the tissue of a batch of slides."""

import json
from functools import partial
from pathlib import Path

import click

from pyutils.slides.tiling import Tiling, tile_slides
from pyutils.tables.features import STEPS, failed_step
from pyutils.task.batch import read_batch
from pyutils.task.command import EXISTING, NEW, Worker
from pyutils.task.isolation import run_isolated


@click.command(cls=Worker, help=__doc__)
@click.option("--batch", type=EXISTING, required=True)
@click.option("--staged", type=EXISTING, required=True)
@click.option("--tiling", type=EXISTING, required=True, help="JSON: the fields of Tiling.")
@click.option("--threads", default=1)
@click.option("--out", type=NEW, required=True)
def main(batch: Path, staged: Path, tiling: Path, threads: int, out: Path) -> None:
    work = partial(tile_slides, tiling=Tiling(**json.loads(tiling.read_bytes())), out=out, threads=threads)
    rows = run_isolated(
        work, read_batch(batch, staged), crashed=lambda slide, why: failed_step(slide.slide_id, "tile", why)
    )
    STEPS.write(out / "steps.parquet", rows)


if __name__ == "__main__":
    main()
