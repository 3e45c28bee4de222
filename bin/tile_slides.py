#!/usr/bin/env python3
"""Lay tiles over the tissue of a batch of slides."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from pyutils.slides.settings import Tiling
from pyutils.slides.tiling import tile_slides
from pyutils.tables.features import STEPS, Step
from pyutils.task.batch import Entry, staged_slides
from pyutils.task.command import EXISTING, NEW, Worker
from pyutils.task.files import write_json
from pyutils.task.isolation import run_isolated
from pyutils.task.records import Json


@click.command(cls=Worker, help=__doc__)
@click.option("--batch", type=Json(list[Entry]), required=True)
@click.option("--staged", type=EXISTING, required=True)
@click.option("--tiling", type=Json(Tiling), required=True)
@click.option("--digests", type=bool, default=True, help="Without them, only headers and overviews are read.")
@click.option("--threads", default=1)
@click.option("--out", type=NEW, required=True)
def main(batch: list[Entry], staged: Path, tiling: Tiling, digests: bool, threads: int, out: Path) -> None:
    work = partial(tile_slides, tiling=tiling, out=out, threads=threads)
    slides = [slide if digests else replace(slide, files=()) for slide in staged_slides(batch, staged)]
    rows = run_isolated(work, slides, crashed=lambda slide, why: Step(slide.slide_id, "tile").failed(why))
    STEPS.write(out / "steps.parquet", rows)
    write_json(out / "tiles.json", [row.n_tiles for row in rows if row.status == "ok"])


if __name__ == "__main__":
    main()
