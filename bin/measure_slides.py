#!/usr/bin/env python3
"""Measure a batch of slides for the benchmark's controls."""

from functools import partial
from pathlib import Path

import click

from pyutils.slides.measurements import measure_slides
from pyutils.tables.results import MEASUREMENTS
from pyutils.task.batch import read_batch
from pyutils.task.command import EXISTING, NEW, Worker
from pyutils.task.isolation import run_isolated


@click.command(cls=Worker, help=__doc__)
@click.option("--batch", type=EXISTING, required=True)
@click.option("--staged", type=EXISTING, required=True)
@click.option("--grids", type=NEW, required=True)
@click.option("--out", type=NEW, required=True)
def main(batch: Path, staged: Path, grids: Path, out: Path) -> None:
    slides = [slide for slide in read_batch(batch, staged) if (grids / f"{slide.slide_id}.parquet").exists()]
    rows = run_isolated(partial(measure_slides, grids=grids), slides, crashed=lambda slide, why: [])
    MEASUREMENTS.write(out, [row for slide in rows for row in slide])


if __name__ == "__main__":
    main()
