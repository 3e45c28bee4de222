#!/usr/bin/env python3
"""Complete an encoder's record from its files."""

from pathlib import Path

import click

from pyutils.encoders.recipe import Encoder
from pyutils.encoders.weights import resolve
from pyutils.task.command import EXISTING, NEW, Worker
from pyutils.task.records import Json, write_record


@click.command(cls=Worker, help=__doc__)
@click.option("--encoder", type=Json(Encoder), required=True)
@click.option("--weights", type=EXISTING, required=True)
@click.option("--tile-mpp", type=float)
@click.option("--out", type=NEW, required=True)
def main(encoder: Encoder, weights: Path, tile_mpp: float | None, out: Path) -> None:
    write_record(out, resolve(encoder, weights, tile_mpp=tile_mpp))


if __name__ == "__main__":
    main()
