#!/usr/bin/env python3
"""Encode the tiles of a batch of slides, with encoders that share a tile geometry."""

from pathlib import Path

import click

from pyutils.encoders.batch import EncodingTask, encode_batch
from pyutils.encoders.recipe import Encoder
from pyutils.store.features import Wanted
from pyutils.store.folders import Folders
from pyutils.task.batch import Entry, staged_files, staged_slides
from pyutils.task.command import EXISTING, NEW, Worker
from pyutils.task.records import Json


@click.command(cls=Worker, help=__doc__)
@click.option("--batch", type=Json(list[Entry]), required=True)
@click.option("--staged", type=NEW, required=True, help="Holds the batch's nth file in <n>/.")
@click.option("--grids", type=EXISTING, required=True)
@click.option("--wanted", type=Json(Wanted), required=True)
@click.option("--folders", type=EXISTING, required=True)
@click.option("--encoders", type=Json(list[Encoder]), required=True)
@click.option("--weights", type=EXISTING, required=True, help="Holds the nth encoder's weights in <n>/.")
@click.option("--name", required=True, help="Of this task, for the log.")
@click.option("--threads", default=1)
@click.option("--out", type=NEW, required=True)
def main(
    batch: list[Entry],
    staged: Path,
    grids: Path,
    wanted: Wanted,
    folders: Path,
    encoders: list[Encoder],
    weights: Path,
    name: str,
    threads: int,
    out: Path,
) -> None:
    files = {encoder.name: file for encoder, file in zip(encoders, staged_files(weights), strict=True)}
    task = EncodingTask(Folders.read(folders), grids, wanted, encoders, files, out.parent, threads, name)
    found, summary = encode_batch(staged_slides(batch, staged), task)
    found.write(out)
    click.echo(summary)


if __name__ == "__main__":
    main()
