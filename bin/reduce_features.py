#!/usr/bin/env python3
"""Reduce each slide of a batch to a row for each pooling method, and to the means of its samples of tiles."""

from pathlib import Path

import click

from pyutils.encoders.export import export_h5
from pyutils.pooling.reduced import reduce_batch
from pyutils.pooling.settings import ReductionJob
from pyutils.task.command import EXISTING, NEW, Worker
from pyutils.task.records import Json


@click.command(cls=Worker, help=__doc__)
@click.option("--job", type=Json(ReductionJob), required=True)
@click.option("--features", type=EXISTING, required=True, help="A folder of <slide>.parquet.")
@click.option("--export", type=NEW, help="A folder for the same features as HDF5, for TRIDENT and CLAM.")
@click.option("--out", type=NEW, required=True)
def main(job: ReductionJob, features: Path, export: Path | None, out: Path) -> None:
    reduce_batch(job, files := sorted(features.glob("*.parquet")), out)
    if export:
        for path in files:
            export_h5(path, export / f"{path.stem}.h5")


if __name__ == "__main__":
    main()
