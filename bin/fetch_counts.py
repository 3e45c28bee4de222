#!/usr/bin/env python3
"""Fetch the STAR-Counts files that a GDC sample sheet lists."""

from pathlib import Path

import click

from pyutils.fetching.counts import CountsJob, fetch_counts
from pyutils.store.folders import Folders
from pyutils.task.batch import staged_file
from pyutils.task.command import EXISTING, NEW, Worker
from pyutils.task.records import Json, write_record


@click.command(cls=Worker, help=__doc__)
@click.option("--sheet", type=EXISTING, required=True, help="Holds the sample sheet in 1/.")
@click.option("--job", type=Json(CountsJob), required=True)
@click.option("--folders", type=EXISTING, required=True)
@click.option("--out", type=NEW, required=True)
def main(sheet: Path, job: CountsJob, folders: Path, out: Path) -> None:
    store = Folders.read(folders).work / "counts"
    write_record(out, fetch_counts(staged_file(sheet, 1), job, store=store, scratch=out.parent / "arriving"))


if __name__ == "__main__":
    main()
