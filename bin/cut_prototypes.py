#!/usr/bin/env python3
"""Read each chart's prototype tiles from their slides, with the encoder's attention rollout."""

from pathlib import Path

import click

from pyutils.atlas.pictures import cut_prototypes
from pyutils.atlas.prototypes import Central
from pyutils.encoders.recipe import Encoder
from pyutils.task.batch import Entry, staged_file, staged_slides
from pyutils.task.command import EXISTING, NEW, Worker
from pyutils.task.records import Json


@click.command(cls=Worker, help=__doc__)
@click.option("--central", type=Json(list[Central]), required=True)
@click.option("--features", type=EXISTING, required=True, help="A folder of <slide>.parquet.")
@click.option("--status", type=EXISTING, required=True)
@click.option("--batch", type=Json(list[Entry]), required=True)
@click.option("--staged", type=NEW, required=True, help="Holds the batch's nth file in <n>/.")
@click.option("--encoder", type=Json(Encoder), required=True)
@click.option("--weights", type=EXISTING, required=True, help="Holds the weights in 1/.")
@click.option("--threads", default=1)
@click.option("--out", type=NEW, required=True)
def main(
    central: list[Central],
    features: Path,
    status: Path,
    batch: list[Entry],
    staged: Path,
    encoder: Encoder,
    weights: Path,
    threads: int,
    out: Path,
) -> None:
    slides, folder = {slide.slide_id: slide.path for slide in staged_slides(batch, staged)}, staged_file(weights, 1)
    cut_prototypes(central, slides, encoder, folder, features=features, status=status, out=out, threads=threads)


if __name__ == "__main__":
    main()
