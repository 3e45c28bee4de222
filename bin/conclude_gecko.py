#!/usr/bin/env python3
"""Evaluate every fitted method, and write GECKO's tables, checkpoints and representations."""

from pathlib import Path

import click

from pyutils.gecko.run import run_conclusions
from pyutils.task.batch import staged_files
from pyutils.task.command import EXISTING, NEW, Worker


@click.command(cls=Worker, help=__doc__)
@click.option("--plan", type=EXISTING, required=True)
@click.option(
    "--fitted", type=EXISTING, required=True, help="Holds each training task's output in a folder of its own."
)
@click.option("--embedded", type=EXISTING, required=True, help="The same for each batch's vectors.")
@click.option("--others", type=NEW, required=True, help="The same for each other encoder's representation.")
@click.option("--out", type=NEW, required=True)
def main(plan: Path, fitted: Path, embedded: Path, others: Path, out: Path) -> None:
    run_conclusions(plan, list(fitted.glob("*/*/*/*")), sorted(embedded.glob("*/*")), staged_files(others), out)


if __name__ == "__main__":
    main()
