#!/usr/bin/env python3
"""Measure a batch of slides for the benchmark's controls."""

from functools import partial
from pathlib import Path

import click

from pyutils.encoders.instanseg import instanseg_segmenter
from pyutils.slides.measurements import measure_slides
from pyutils.tables.results import MEASUREMENTS
from pyutils.task.batch import Entry, staged_slides
from pyutils.task.command import EXISTING, NEW, Worker
from pyutils.task.isolation import run_isolated
from pyutils.task.records import Json


@click.command(cls=Worker, help=__doc__)
@click.option("--batch", type=Json(list[Entry]), required=True)
@click.option("--staged", type=EXISTING, required=True)
@click.option("--grids", type=NEW, required=True)
@click.option("--segmenter", type=click.Choice(["classical", "instanseg"]), default="classical")
@click.option("--out", type=NEW, required=True)
def main(batch: list[Entry], staged: Path, grids: Path, segmenter: str, out: Path) -> None:
    slides = [slide for slide in staged_slides(batch, staged) if (grids / f"{slide.slide_id}.parquet").exists()]
    work = partial(measure_slides, grids=grids, segmenter=instanseg_segmenter if segmenter == "instanseg" else None)
    rows = run_isolated(work, slides, crashed=lambda slide, why: [])
    MEASUREMENTS.write(out, [row for slide in rows for row in slide])


if __name__ == "__main__":
    main()
