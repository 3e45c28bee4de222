#!/usr/bin/env python3
"""Train ABMIL on one encoder's bags in each of the benchmark's folds, and compare it with the mean."""

from pathlib import Path

import click

from pyutils.benchmark.abmil import run_abmil
from pyutils.benchmark.settings import Scoring
from pyutils.benchmark.study import read_study
from pyutils.task.command import EXISTING, NEW, Worker
from pyutils.task.records import Json


@click.command(cls=Worker, help=__doc__)
@click.option("--bags", type=EXISTING, required=True, help="A folder of <slide>.parquet.")
@click.option("--representation", type=EXISTING, required=True, help="The same encoder's mean.")
@click.option("--status", type=EXISTING, required=True)
@click.option("--cohort", type=EXISTING, required=True)
@click.option("--scoring", type=Json(Scoring), required=True)
@click.option("--threads", default=1)
@click.option("--out", type=NEW, required=True)
def main(
    bags: Path, representation: Path, status: Path, cohort: Path, scoring: Scoring, threads: int, out: Path
) -> None:
    run_abmil(bags, representation, status, read_study(cohort, scoring, threads=threads), out)


if __name__ == "__main__":
    main()
