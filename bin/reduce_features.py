#!/usr/bin/env python3
"""Reduce each slide of a batch to a row for each pooling method, and to the means of its samples of tiles."""

from pathlib import Path

from pyutils.encoders.export import export_h5
from pyutils.pooling.reduced import reduce_batch
from pyutils.pooling.settings import ReductionJob
from pyutils.task.command import command


def main(job: ReductionJob, features: Path, out: Path, export: str = "") -> None:
    """`export` is a folder for the same features as HDF5, for TRIDENT and CLAM."""
    reduce_batch(job, files := sorted(features.glob("*.parquet")), out)
    if export:
        for path in files:
            export_h5(path, Path(export, f"{path.stem}.h5"))


if __name__ == "__main__":
    command(main)()
