#!/usr/bin/env python3
"""Write the tiles of a batch of slides as GeoJSON, and find those that score highest and lowest."""

from pathlib import Path

import click

from pyutils.export.settings import MapOptions
from pyutils.export.tiles import TileTables, run_maps
from pyutils.pooling.patients import usable_slides
from pyutils.tables.features import slides_in
from pyutils.task.command import EXISTING, NEW, Worker
from pyutils.task.records import Json


@click.command(cls=Worker, help=__doc__)
@click.option("--name", type=str, required=True)
@click.option("--features", type=EXISTING, required=True, help="A folder of <slide>.parquet.")
@click.option("--tables", type=EXISTING, required=True, help="Each is named as a field of TileTables.")
@click.option("--settings", type=Json(MapOptions), required=True)
@click.option("--extremes", type=NEW, required=True)
@click.option("--out", type=NEW, required=True)
def main(name: str, features: Path, tables: Path, settings: MapOptions, extremes: Path, out: Path) -> None:
    known = TileTables(**{path.stem: path for path in tables.iterdir()})
    run_maps(settings, name, slides_in(features, usable_slides(known.status)), known, extremes=extremes, out=out)


if __name__ == "__main__":
    main()
