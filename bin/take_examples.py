#!/usr/bin/env python3
"""Take the examples of named tissue types from the features of a batch of slides."""

from pathlib import Path

import click

from pyutils.tables.features import slides_in
from pyutils.task.command import EXISTING, NEW, Worker
from pyutils.task.records import Json
from pyutils.tissues.examples import run_examples
from pyutils.tissues.inputs import TypeExamples


@click.command(cls=Worker, help=__doc__)
@click.option("--named", type=Json(TypeExamples), required=True)
@click.option("--name", type=str, required=True, help="Of the encoder.")
@click.option("--features", type=EXISTING, required=True, help="A folder of <slide>.parquet.")
@click.option("--out", type=NEW, required=True)
def main(named: TypeExamples, name: str, features: Path, out: Path) -> None:
    run_examples(named, name, slides_in(features, named.slides), out)


if __name__ == "__main__":
    main()
