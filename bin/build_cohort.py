#!/usr/bin/env python3
"""Settle who is in the study, their folds, their targets and their controls."""

from pathlib import Path

import click

from pyutils.cohort.build import run_cohort
from pyutils.cohort.options import CohortJob
from pyutils.task.command import EXISTING, NEW, Worker
from pyutils.task.records import Json


@click.command(cls=Worker, help=__doc__)
@click.option("--job", type=Json(CohortJob), required=True)
@click.option("--tables", type=EXISTING, required=True, help="The folder of checked tables.")
@click.option("--slides", type=EXISTING, required=True, help="Holds status.parquet and steps.parquet.")
@click.option("--measurements", type=NEW, required=True, help="Holds each task's table in a folder of its own.")
@click.option("--means", type=NEW, required=True, help="The same for each encoder's mean embeddings.")
@click.option("--out", type=NEW, required=True)
def main(job: CohortJob, tables: Path, slides: Path, measurements: Path, means: Path, out: Path) -> None:
    run_cohort(job, tables, slides, sorted(measurements.glob("*/*")), list(means.glob("*/*")), out)


if __name__ == "__main__":
    main()
