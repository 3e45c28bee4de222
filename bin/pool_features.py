#!/usr/bin/env python3
"""Pool one encoder's tile features into a representation of the patients."""

from pathlib import Path

import click

from pyutils.pooling.methods import METHODS, NoPositions, read_tiles
from pyutils.pooling.patients import pool_patients, shared_recipe, usable_features
from pyutils.tables.results import REPRESENTATION, STATUS
from pyutils.task.command import EXISTING, NEW, Worker


@click.command(cls=Worker, help=__doc__)
@click.option("--features", type=EXISTING, required=True, help="A folder of <slide>.parquet.")
@click.option("--status", type=EXISTING, required=True)
@click.option("--name", required=True)
@click.option("--pooling", type=click.Choice(list(METHODS)), default="mean")
@click.option("--seed", default=0)
@click.option("--out", type=NEW, required=True)
def main(features: Path, status: Path, name: str, pooling: str, seed: int, out: Path) -> None:
    files, patient_of = usable_features(features, status)
    about = {"features": name, "pooling": pooling, "seed": seed, "recipe": shared_recipe(files)}
    about["simulated"] = STATUS.provenance(status)["simulated"]
    try:
        pooled = pool_patients(files, patient_of, lambda path: METHODS[pooling](read_tiles(path), seed))
    except NoPositions:
        REPRESENTATION.write(out, [], about | {"skipped": "it needs tile positions, and these features have none"})
        return
    REPRESENTATION.write(out, [{"patient_id": p, "embedding": row} for p, row in zip(*pooled, strict=True)], about)


if __name__ == "__main__":
    main()
