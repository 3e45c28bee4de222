#!/usr/bin/env python3
"""Write one encoder's features as HDF5 for TRIDENT and CLAM."""

from pathlib import Path

import click

from pyutils.encoders.export import export_h5
from pyutils.task.command import EXISTING, NEW, Worker


@click.command(cls=Worker, help=__doc__)
@click.option("--features", type=EXISTING, required=True, help="A folder of <slide>.parquet.")
@click.option("--out", type=NEW, required=True)
def main(features: Path, out: Path) -> None:
    for path in sorted(features.glob("*.parquet")):
        export_h5(path, out / f"{path.stem}.h5")


if __name__ == "__main__":
    main()
