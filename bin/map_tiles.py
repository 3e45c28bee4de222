#!/usr/bin/env python3
"""Write the tiles of a batch of slides as GeoJSON, with their predictions and attention."""

from pathlib import Path

import click

from pyutils.export.qupath import write_tile_maps
from pyutils.export.settings import MapOptions
from pyutils.task.command import EXISTING, NEW, Worker
from pyutils.task.records import Json


@click.command(cls=Worker, help=__doc__)
@click.option("--name", type=str, required=True)
@click.option("--features", type=EXISTING, required=True, help="A folder of <slide>.parquet.")
@click.option("--tables", type=EXISTING, required=True, help="The status, and any models and attention.")
@click.option("--settings", type=Json(MapOptions), required=True)
@click.option("--out", type=NEW, required=True)
def main(name: str, features: Path, tables: Path, settings: MapOptions, out: Path) -> None:
    write_tile_maps(name, features, tables, out, targets=settings.targets, megabytes=settings.megabytes)


if __name__ == "__main__":
    main()
