#!/usr/bin/env python3
"""Find what is stored of a batch of slides that are on a server, and name those that must be fetched."""

from pathlib import Path

import click

from pyutils.encoders.pace import Pace
from pyutils.fetching.run import run_recall
from pyutils.fetching.settings import FetchJob
from pyutils.fetching.slides import FetchingTask
from pyutils.store.folders import Folders
from pyutils.task.batch import Entry, staged_slides
from pyutils.task.command import EXISTING, NEW, Worker
from pyutils.task.records import Json


@click.command(cls=Worker, help=__doc__)
@click.option("--name", required=True)
@click.option("--batch", type=Json(list[Entry]), required=True)
@click.option("--staged", type=NEW, required=True, help="Holds the batch's nth mask in <n>/.")
@click.option("--job", type=Json(FetchJob), required=True)
@click.option("--folders", type=EXISTING, required=True)
@click.option("--pace", type=Json(Pace), required=True)
@click.option("--out", type=NEW, required=True)
def main(name: str, batch: list[Entry], staged: Path, job: FetchJob, folders: Path, pace: Pace, out: Path) -> None:
    run_recall(staged_slides(batch, staged), FetchingTask(name, job, Folders.read(folders), out), pace)


if __name__ == "__main__":
    main()
