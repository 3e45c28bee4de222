#!/usr/bin/env python3
"""Take over those published feature files that are what this run would encode."""

import json
from pathlib import Path

import click

from pyutils.encoders.reuse import reuse
from pyutils.task.batch import staged_file
from pyutils.task.command import EXISTING, NEW, Worker
from pyutils.task.files import write_json


@click.command(cls=Worker, help=__doc__)
@click.option("--offers", type=EXISTING, required=True, help="JSON: the key that each file must have.")
@click.option("--staged", type=EXISTING, required=True, help="Holds the nth file in <n>/.")
@click.option("--grids", type=EXISTING, required=True)
@click.option("--out", type=NEW, required=True)
def main(offers: Path, staged: Path, grids: Path, out: Path) -> None:
    rows = {}
    for number, offer in enumerate(json.loads(offers.read_bytes()), 1):
        key = offer["key"]
        if key not in rows and (row := reuse(staged_file(staged, number), key=key, grids=grids, out=out)):
            rows[key] = row
    write_json(out / "steps.json", rows)


if __name__ == "__main__":
    main()
