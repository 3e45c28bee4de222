#!/usr/bin/env python3
"""Download an encoder's files."""

from pathlib import Path

import click

from pyutils.encoders.download import download
from pyutils.encoders.recipe import read_encoders
from pyutils.task.command import EXISTING, NEW, Worker


@click.command(cls=Worker, help=__doc__)
@click.option("--encoder", type=EXISTING, required=True, help="JSON: a list of one record.")
@click.option("--out", type=NEW, required=True)
def main(encoder: Path, out: Path) -> None:
    download(read_encoders(encoder)[0], out)


if __name__ == "__main__":
    main()
