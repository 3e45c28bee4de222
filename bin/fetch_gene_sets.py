#!/usr/bin/env python3
"""Download a collection of gene sets."""

from pathlib import Path

import click

from pyutils.cohort.collections import download_collection
from pyutils.task.command import NEW, Worker


@click.command(cls=Worker, help=__doc__)
@click.option("--name", required=True)
@click.option("--out", type=NEW, required=True)
def main(name: str, out: Path) -> None:
    download_collection(name, out)


if __name__ == "__main__":
    main()
