#!/usr/bin/env python3
"""Pool one encoder's tile features into a representation of the patients."""

from pathlib import Path

import click

from pyutils.pooling.methods import METHODS
from pyutils.pooling.patients import pool_patients, shared_recipe
from pyutils.tables.results import REPRESENTATION, STATUS
from pyutils.task.command import EXISTING, NEW, Worker


@click.command(cls=Worker, help=__doc__)
@click.option("--features", type=EXISTING, required=True, help="A folder of <slide>.parquet.")
@click.option("--status", type=EXISTING, required=True)
@click.option("--name", required=True)
@click.option("--pooling", type=click.Choice(list(METHODS)), default="mean")
@click.option("--out", type=NEW, required=True)
def main(features: Path, status: Path, name: str, pooling: str, out: Path) -> None:
    patient_of = {
        row["slide_id"]: row["patient_id"] for row in STATUS.read(status).to_pylist() if row["status"] == "ok"
    }
    files = {path.stem: path for path in features.glob("*.parquet") if path.stem in patient_of}
    provenance = {"features": name, "pooling": pooling, "recipe": shared_recipe(files)}
    patients, embeddings = pool_patients(files, patient_of, METHODS[pooling])
    columns = {"patient_id": patients, "fold": [None] * len(patients), "embedding": list(embeddings)}
    REPRESENTATION.write(out, columns, provenance | {"simulated": STATUS.provenance(status)["simulated"]})


if __name__ == "__main__":
    main()
