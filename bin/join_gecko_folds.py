#!/usr/bin/env python3
"""Join the folds of one of GECKO's embeddings into a representation."""

from pathlib import Path

import click
import pyarrow as pa

from pyutils.tables.results import REPRESENTATION
from pyutils.task.command import EXISTING, NEW, Worker


@click.command(cls=Worker, help=__doc__)
@click.option("--folds", type=EXISTING, required=True, help="Holds each fold's files in a folder of its own.")
@click.option("--out", type=NEW, required=True)
def main(folds: Path, out: Path) -> None:
    by_name: dict[Path, list[Path]] = {}
    for path in folds.glob("*/*"):
        about = REPRESENTATION.provenance(path)
        by_name.setdefault(out / about["features"] / f"{about['pooling']}.parquet", []).append(path)
    for target, paths in by_name.items():
        table = pa.concat_tables(map(REPRESENTATION.read, paths)).sort_by(
            [("fold", "ascending"), ("patient_id", "ascending")]
        )
        REPRESENTATION.write(target, table.to_pandas(), REPRESENTATION.provenance(paths[0]))


if __name__ == "__main__":
    main()
