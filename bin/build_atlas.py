#!/usr/bin/env python3
"""Build and test one encoder's atlas, or place this cohort in a saved one."""

from dataclasses import replace
from pathlib import Path

import click

from pyutils.atlas.prototypes import central_patients
from pyutils.atlas.run import run_atlas
from pyutils.atlas.settings import Settings
from pyutils.atlas.tables import ATLAS_TABLES
from pyutils.task.command import EXISTING, NEW, Worker
from pyutils.task.files import write_json
from pyutils.task.records import Json


@click.command(cls=Worker, help=__doc__)
@click.option("--settings", type=Json(Settings), required=True)
@click.option("--representation", type=EXISTING, required=True)
@click.option(
    "--tables", type=EXISTING, required=True, help="Holds the expression, the atlas's tables and the cohort's."
)
@click.option("--saved", type=NEW, required=True, help="The folder of any saved atlas.")
@click.option("--threads", default=1)
@click.option("--central", type=NEW, required=True, help="JSON to write: the patients nearest each centroid.")
@click.option("--out", type=NEW, required=True)
def main(
    settings: Settings, representation: Path, tables: Path, saved: Path, threads: int, central: Path, out: Path
) -> None:
    settings, before = replace(settings, threads=threads), saved if saved.exists() else None
    run_atlas(settings, representation, tables=tables, cohort=tables, saved=before, out=out)
    write_json(central, central_patients(ATLAS_TABLES.rows(out, "patients")))


if __name__ == "__main__":
    main()
