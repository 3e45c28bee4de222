#!/usr/bin/env python3
"""Join every task's findings, correct for their number, and print each target's verdict."""

from pathlib import Path

import click

from pyutils.benchmark.run import run_conclusions
from pyutils.benchmark.settings import Scoring
from pyutils.benchmark.study import read_study
from pyutils.task.command import EXISTING, NEW, Worker
from pyutils.task.records import Json


@click.command(cls=Worker, help=__doc__)
@click.option("--parts", type=EXISTING, required=True, help="Holds each task's output in a folder of its own.")
@click.option("--cohort", type=EXISTING, required=True)
@click.option("--scoring", type=Json(Scoring), required=True)
@click.option("--out", type=NEW, help="Without it, no table is written.")
def main(parts: Path, cohort: Path, scoring: Scoring, out: Path | None) -> None:
    click.echo("\n".join(run_conclusions(list(parts.glob("*/*")), read_study(cohort, scoring), cohort=cohort, out=out)))


if __name__ == "__main__":
    main()
