#!/usr/bin/env python3
"""Lay tiles over the tissue of a batch of slides."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from pyutils.slides.tiling import Tiling, grid_summary, tile_slides
from pyutils.tables.features import STEPS, failed_step
from pyutils.task.batch import read_batch
from pyutils.task.command import EXISTING, NEW, Worker
from pyutils.task.files import write_json
from pyutils.task.isolation import run_isolated


@click.command(cls=Worker, help=__doc__)
@click.option("--batch", type=EXISTING, required=True)
@click.option("--staged", type=EXISTING, required=True)
@click.option("--tiling", type=EXISTING, required=True, help="JSON: the fields of Tiling.")
@click.option("--digests", type=bool, default=True, help="Without them, only headers and overviews are read.")
@click.option("--threads", default=1)
@click.option("--out", type=NEW, required=True)
def main(batch: Path, staged: Path, tiling: Path, digests: bool, threads: int, out: Path) -> None:
    work = partial(tile_slides, tiling=Tiling(**json.loads(tiling.read_bytes())), out=out, threads=threads)
    slides = [slide if digests else replace(slide, files=()) for slide in read_batch(batch, staged)]
    rows = run_isolated(work, slides, crashed=lambda slide, why: failed_step(slide.slide_id, "tile", why))
    STEPS.write(out / "steps.parquet", rows)
    write_json(out / "grids.json", {path.stem: grid_summary(path) for path in sorted(out.glob("grids/*.parquet"))})


if __name__ == "__main__":
    main()
