#!/usr/bin/env python3
"""Fetch a batch of slides one by one. Each is tiled, measured and encoded, and then deleted."""

from pathlib import Path

import click

from pyutils.encoders.recipe import Encoder
from pyutils.fetching.run import run_fetch
from pyutils.fetching.settings import FetchJob
from pyutils.fetching.slides import FetchingTask
from pyutils.store.folders import Folders
from pyutils.task.batch import Entry, staged_files, staged_slides
from pyutils.task.command import EXISTING, NEW, Worker
from pyutils.task.records import Json


@click.command(cls=Worker, help=__doc__)
@click.option("--name", required=True)
@click.option("--batch", type=Json(list[Entry]), required=True)
@click.option("--staged", type=NEW, required=True, help="Holds the batch's nth mask in <n>/.")
@click.option("--job", type=Json(FetchJob), required=True)
@click.option("--folders", type=EXISTING, required=True)
@click.option("--encoders", type=Json(list[Encoder]), required=True)
@click.option("--weights", type=EXISTING, required=True, help="Holds the nth encoder's weights in <n>/.")
@click.option("--threads", default=1)
@click.option("--out", type=NEW, required=True)
def main(
    name: str,
    batch: list[Entry],
    staged: Path,
    job: FetchJob,
    folders: Path,
    encoders: list[Encoder],
    weights: Path,
    threads: int,
    out: Path,
) -> None:
    files = {encoder.name: file for encoder, file in zip(encoders, staged_files(weights), strict=True)}
    run_fetch(
        staged_slides(batch, staged), FetchingTask(name, job, Folders.read(folders), out, encoders, files, threads)
    )


if __name__ == "__main__":
    main()
