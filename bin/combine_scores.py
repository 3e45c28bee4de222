#!/usr/bin/env python3
"""Join every representation's scores, and correct their p-values for their number."""

from pathlib import Path

import click
import pyarrow as pa

from pyutils.stats.multiplicity import holm
from pyutils.tables.results import CELL, NULLS, SCORES, write_with_tsv
from pyutils.task.command import EXISTING, NEW, Worker


@click.command(cls=Worker, help=__doc__)
@click.option("--parts", type=EXISTING, required=True, help="Holds each task's output folder in a folder of its own.")
@click.option("--out", type=NEW, required=True)
def main(parts: Path, out: Path) -> None:
    folders = sorted(parts.glob("*/*"))
    scores, nulls = (
        pa.concat_tables(kind.read(folder / name) for folder in folders).to_pandas().sort_values(list(CELL))
        for kind, name in ((SCORES, "scores.parquet"), (NULLS, "nulls.parquet"))
    )
    scores["p_holm"] = holm(scores["p"].to_numpy(float))
    about = [SCORES.provenance(folder / "scores.parquet") for folder in folders]
    provenance = about[0] | {"recipes": {name: recipe for part in about for name, recipe in part["recipes"].items()}}
    write_with_tsv(SCORES, out / "scores.parquet", scores, provenance)
    NULLS.write(out / "nulls.parquet", nulls, provenance)


if __name__ == "__main__":
    main()
