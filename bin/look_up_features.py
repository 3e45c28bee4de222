#!/usr/bin/env python3
"""Find a batch's features in the store, and name the slides that are still to be encoded."""

from pathlib import Path

import click

from pyutils.encoders.pace import Pace
from pyutils.store.features import FeatureStore, Wanted
from pyutils.store.folders import Folders
from pyutils.store.lookup import look_up_batch
from pyutils.task.command import EXISTING, NEW, Worker
from pyutils.task.records import Json


@click.command(cls=Worker, help=__doc__)
@click.option("--grids", type=NEW, required=True)
@click.option("--wanted", type=Json(Wanted), required=True)
@click.option("--folders", type=EXISTING, required=True)
@click.option("--pace", type=Json(Pace), required=True)
@click.option("--out", type=NEW, required=True)
def main(grids: Path, wanted: Wanted, folders: Path, pace: Pace, out: Path) -> None:
    found = look_up_batch(FeatureStore(Folders.read(folders)), grids, wanted)
    found.forecast = pace.by_grids(grids, found.lacking)
    found.write(out)


if __name__ == "__main__":
    main()
