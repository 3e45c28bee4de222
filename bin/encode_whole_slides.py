#!/usr/bin/env python3
"""Put the tile features of a batch of slides through a slide encoder."""

from pathlib import Path

import click
import torch

from pyutils.encoders.recipe import Encoder
from pyutils.encoders.slide_networks import encode_whole_slides
from pyutils.task.command import EXISTING, NEW, Worker
from pyutils.task.records import Json


@click.command(cls=Worker, help=__doc__)
@click.option("--features", type=EXISTING, required=True, help="A folder of <slide>.parquet.")
@click.option("--encoder", type=Json(Encoder), required=True)
@click.option("--weights", type=EXISTING, required=True)
@click.option("--threads", default=1)
@click.option("--out", type=NEW, required=True)
def main(features: Path, encoder: Encoder, weights: Path, threads: int, out: Path) -> None:
    torch.set_num_threads(threads)
    encode_whole_slides(encoder, weights, sorted(features.glob("*.parquet")), out)


if __name__ == "__main__":
    main()
