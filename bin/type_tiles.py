#!/usr/bin/env python3
"""Give every tile of a batch of slides its tissue type."""

from pathlib import Path

import click

from pyutils.pooling.patients import usable_slides
from pyutils.tables.features import slides_in
from pyutils.task.command import EXISTING, NEW, Worker
from pyutils.tissues.assigning import run_typing


@click.command(cls=Worker, help=__doc__)
@click.option("--types", type=EXISTING, required=True)
@click.option("--features", type=EXISTING, required=True, help="A folder of <slide>.parquet.")
@click.option("--status", type=EXISTING, required=True)
@click.option("--out", type=NEW, required=True)
def main(types: Path, features: Path, status: Path, out: Path) -> None:
    run_typing(types, slides_in(features, usable_slides(status)), out)


if __name__ == "__main__":
    main()
