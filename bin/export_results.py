#!/usr/bin/env python3
"""Write one encoder's patient embeddings as AnnData, and each slide's tiles as GeoJSON."""

from pathlib import Path

import click

from pyutils.export.patients import write_anndata
from pyutils.export.qupath import write_tile_map
from pyutils.pooling.patients import usable_features
from pyutils.stats.ridge import LinearModel
from pyutils.tables.benchmark import read_findings
from pyutils.tables.gecko import GECKO_TABLES
from pyutils.task.command import EXISTING, NEW, Worker


@click.command(cls=Worker, help=__doc__)
@click.option("--name", required=True)
@click.option("--representation", type=EXISTING, required=True)
@click.option("--features", type=NEW, required=True, help="The slides to map: a folder of <slide>.parquet.")
@click.option("--tables", type=EXISTING, required=True, help="The status, the cohort, and any models and attention.")
@click.option("--out", type=NEW, required=True)
def main(name: str, representation: Path, features: Path, tables: Path, out: Path) -> None:
    write_anndata(representation, tables, out / "anndata" / f"{name}.h5ad")
    models = {row["target"]: LinearModel.of(row) for row in read_findings(tables)["models"] if row["features"] == name}
    kind, path, rows = GECKO_TABLES.kinds["attention"], tables / "attention.parquet", {}
    if path.exists() and name in kind.provenance(path)["encoders"]:
        table = kind.read(path)
        rows = {slide: table.slice(at, 1) for at, slide in enumerate(table["slide_id"].to_pylist())}
    for slide, file in usable_features(features, tables / "status.parquet")[0].items():
        attention = rows[slide].to_pylist()[0] if slide in rows else None
        write_tile_map(file, out / "qupath" / name / f"{slide}.geojson", models=models, attention=attention)


if __name__ == "__main__":
    main()
