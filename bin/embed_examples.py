#!/usr/bin/env python3
"""Encode the image files that are examples of named tissue types."""

from pathlib import Path

import click

from pyutils.encoders.recipe import Encoder
from pyutils.readers.concepts import ConceptRow
from pyutils.task.batch import staged_file, staged_files
from pyutils.task.command import EXISTING, NEW, Worker
from pyutils.task.records import Json
from pyutils.tissues.images import run_images


@click.command(cls=Worker, help=__doc__)
@click.option("--rows", type=Json(list[ConceptRow]), required=True)
@click.option("--images", type=EXISTING, required=True, help="Holds the nth distinct image in <n>/.")
@click.option("--encoder", type=Json(Encoder), required=True)
@click.option("--weights", type=EXISTING, required=True, help="Holds the weights in 1/.")
@click.option("--threads", default=1)
@click.option("--out", type=NEW, required=True)
def main(rows: list[ConceptRow], images: Path, encoder: Encoder, weights: Path, threads: int, out: Path) -> None:
    run_images(rows, staged_files(images), encoder, staged_file(weights, 1), out, threads=threads)


if __name__ == "__main__":
    main()
