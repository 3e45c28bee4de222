#!/usr/bin/env python3
"""Read GECKO's top tiles of a batch of slides, as one strip for each."""

from pathlib import Path

import click

from pyutils.gecko.strips import cut_strips
from pyutils.task.batch import Entry, staged_slides
from pyutils.task.command import EXISTING, NEW, Worker
from pyutils.task.records import Json


@click.command(cls=Worker, help=__doc__)
@click.option("--batch", type=Json(list[Entry]), required=True)
@click.option("--staged", type=NEW, required=True, help="Holds the batch's nth file in <n>/.")
@click.option("--grids", type=NEW, required=True)
@click.option("--findings", type=EXISTING, required=True, help="Holds top_tiles.parquet.")
@click.option("--out", type=NEW, required=True)
def main(batch: list[Entry], staged: Path, grids: Path, findings: Path, out: Path) -> None:
    cut_strips(staged_slides(batch, staged), grids, findings, out)


if __name__ == "__main__":
    main()
