#!/usr/bin/env python3
"""Choose the tiles behind each target, and list those whose pictures are wanted."""

from pathlib import Path

import click

from pyutils.task.batch import staged_files
from pyutils.task.command import EXISTING, NEW, Worker
from pyutils.task.files import write_json
from pyutils.tissues.choosing import run_choice


@click.command(cls=Worker, help=__doc__)
@click.option("--gallery", type=EXISTING, required=True)
@click.option("--models", type=NEW, required=True, help="The held-out models, if there are any.")
@click.option("--extremes", type=NEW, required=True, help="Holds the nth batch's in <n>/.")
@click.option("--wanted", type=NEW, required=True, help="JSON to write: the tiles to cut.")
@click.option("--out", type=NEW, required=True)
def main(gallery: Path, models: Path, extremes: Path, wanted: Path, out: Path) -> None:
    pictures = run_choice(gallery, models if models.exists() else None, staged_files(extremes), out)
    write_json(wanted, list(map(vars, pictures)))


if __name__ == "__main__":
    main()
