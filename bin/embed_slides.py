#!/usr/bin/env python3
"""Put all tiles of a batch of slides through every fitted method of the GECKO branch."""

from pathlib import Path

import click

from pyutils.gecko.run_networks import run_embedding
from pyutils.task.command import EXISTING, NEW, Worker


@click.command(cls=Worker, help=__doc__)
@click.option("--features", type=EXISTING, required=True, help="Holds concept/, and deep/ if that is another encoder.")
@click.option(
    "--fitted", type=EXISTING, required=True, help="Holds each training task's output in a folder of its own."
)
@click.option("--threads", default=1)
@click.option("--out", type=NEW, required=True)
def main(features: Path, fitted: Path, threads: int, out: Path) -> None:
    run_embedding(sorted(fitted.glob("*/*/*/*")), features, out, threads=threads)


if __name__ == "__main__":
    main()
