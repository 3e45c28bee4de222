#!/usr/bin/env python3
"""Read the tiles that the report shows of tissue types and of targets."""

from pathlib import Path

import click

from pyutils.task.batch import Entry, staged_slides
from pyutils.task.command import EXISTING, NEW, Worker
from pyutils.task.records import Json
from pyutils.tissues.choosing import Picture
from pyutils.tissues.pictures import cut_pictures


@click.command(cls=Worker, help=__doc__)
@click.option("--wanted", type=Json(list[Picture]), required=True)
@click.option("--batch", type=Json(list[Entry]), required=True)
@click.option("--staged", type=EXISTING, required=True, help="Holds the batch's nth file in <n>/.")
@click.option("--out", type=NEW, required=True)
def main(wanted: list[Picture], batch: list[Entry], staged: Path, out: Path) -> None:
    cut_pictures(wanted, staged_slides(batch, staged), out)


if __name__ == "__main__":
    main()
