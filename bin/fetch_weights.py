#!/usr/bin/env python3
"""Download an encoder's files."""

from pathlib import Path

import click

from pyutils.encoders.download import download
from pyutils.encoders.recipe import Encoder
from pyutils.task.command import NEW, Worker
from pyutils.task.records import Json


@click.command(cls=Worker, help=__doc__)
@click.option("--encoder", type=Json(Encoder), required=True)
@click.option("--out", type=NEW, required=True)
def main(encoder: Encoder, out: Path) -> None:
    download(encoder, out)


if __name__ == "__main__":
    main()
