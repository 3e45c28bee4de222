#!/usr/bin/env python3
"""Fit one encoder's tissue types to a sample of the cohort's tiles."""

from pathlib import Path

import click

from pyutils.task.batch import staged_files
from pyutils.task.command import EXISTING, NEW, Worker
from pyutils.task.records import Json
from pyutils.tissues.fitting import run_fitting
from pyutils.tissues.settings import Fitting


@click.command(cls=Worker, help=__doc__)
@click.option("--job", type=Json(Fitting), required=True)
@click.option("--sampled", type=EXISTING, required=True, help="Holds the nth batch's sample in <n>/.")
@click.option("--examples", type=NEW, required=True, help="The same for any examples.")
@click.option("--mean", type=EXISTING, required=True, help="The patients' embeddings.")
@click.option("--status", type=EXISTING, required=True)
@click.option("--out", type=NEW, required=True)
def main(job: Fitting, sampled: Path, examples: Path, mean: Path, status: Path, out: Path) -> None:
    run_fitting(job, staged_files(sampled), staged_files(examples), mean, status, out)


if __name__ == "__main__":
    main()
