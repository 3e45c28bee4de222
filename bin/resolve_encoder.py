#!/usr/bin/env python3
"""Complete an encoder's record from its files."""

from dataclasses import asdict
from pathlib import Path

import click

from pyutils.encoders.recipe import read_encoders
from pyutils.encoders.weights import resolve
from pyutils.task.command import EXISTING, NEW, Worker
from pyutils.task.files import write_json


@click.command(cls=Worker, help=__doc__)
@click.option("--encoder", type=EXISTING, required=True, help="JSON: a list of one record.")
@click.option("--weights", type=EXISTING, required=True)
@click.option("--tile-mpp", type=float)
@click.option("--out", type=NEW, required=True)
def main(encoder: Path, weights: Path, tile_mpp: float | None, out: Path) -> None:
    write_json(out, asdict(resolve(read_encoders(encoder)[0], weights, tile_mpp=tile_mpp)))


if __name__ == "__main__":
    main()
