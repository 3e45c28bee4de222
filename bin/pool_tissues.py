#!/usr/bin/env python3
"""Work out each patient's share of each tissue type, and pool the named types alone."""

from pathlib import Path

import click

from pyutils.task.batch import staged_files
from pyutils.task.command import EXISTING, NEW, Worker
from pyutils.tissues.cohort import run_shares


@click.command(cls=Worker, help=__doc__)
@click.option("--types", type=EXISTING, required=True)
@click.option("--typed", type=EXISTING, required=True, help="Holds the nth batch's types in <n>/.")
@click.option("--mean", type=EXISTING, required=True, help="The patients' embeddings.")
@click.option("--status", type=EXISTING, required=True)
@click.option("--pictured", is_flag=True, help="Whether the slides' pixels are at hand.")
@click.option("--work", type=NEW, required=True)
@click.option("--out", type=NEW, required=True)
def main(types: Path, typed: Path, mean: Path, status: Path, pictured: bool, work: Path, out: Path) -> None:
    run_shares(types, staged_files(typed), mean, status, pictured=pictured, work=work, out=out)


if __name__ == "__main__":
    main()
