#!/usr/bin/env python3
"""Score one encoder on samples of its tiles."""

from pathlib import Path

import click

from pyutils.benchmark.run import run_budgets
from pyutils.benchmark.settings import Scoring
from pyutils.benchmark.study import read_study
from pyutils.task.command import EXISTING, NEW, Worker
from pyutils.task.records import Json


@click.command(cls=Worker, help=__doc__)
@click.option("--name", type=str, required=True)
@click.option("--budgets", type=Json(list[int]), required=True)
@click.option("--reduced", type=EXISTING, required=True, help="Holds each batch's sample means in a folder of its own.")
@click.option("--status", type=EXISTING, required=True)
@click.option("--cohort", type=EXISTING, required=True)
@click.option("--scoring", type=Json(Scoring), required=True)
@click.option("--out", type=NEW, required=True)
def main(name: str, budgets: list[int], reduced: Path, status: Path, cohort: Path, scoring: Scoring, out: Path) -> None:
    run_budgets(name, budgets, list(reduced.glob("*/*")), status, read_study(cohort, scoring), out)


if __name__ == "__main__":
    main()
