#!/usr/bin/env python3
"""Store a batch of feature files that were made elsewhere."""

from pathlib import Path

import click

from pyutils.encoders.import_batch import import_batch
from pyutils.store.folders import Folders
from pyutils.task.batch import Entry, staged_slides
from pyutils.task.command import EXISTING, NEW, Worker
from pyutils.task.records import Json


@click.command(cls=Worker, help=__doc__)
@click.option("--batch", type=Json(list[Entry]), required=True)
@click.option("--staged", type=NEW, required=True, help="Holds the batch's nth file in <n>/.")
@click.option("--folders", type=EXISTING, required=True)
@click.option("--out", type=NEW, required=True)
def main(batch: list[Entry], staged: Path, folders: Path, out: Path) -> None:
    import_batch(staged_slides(batch, staged), Folders.read(folders), scratch=out.parent).write(out)


if __name__ == "__main__":
    main()
