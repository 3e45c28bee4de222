#!/usr/bin/env python3
"""Score one encoder on each gene, and fit a model of each."""

from pathlib import Path

import click

from pyutils.benchmark.run import run_genes
from pyutils.benchmark.settings import Scoring
from pyutils.benchmark.study import read_study
from pyutils.task.command import EXISTING, NEW, Worker
from pyutils.task.records import Json


@click.command(cls=Worker, help=__doc__)
@click.option("--representation", type=EXISTING, required=True)
@click.option("--tables", type=EXISTING, required=True, help="The folder of checked tables.")
@click.option("--cohort", type=EXISTING, required=True)
@click.option("--scoring", type=Json(Scoring), required=True)
@click.option("--threads", default=1)
@click.option("--models", type=NEW, required=True, help="The file for the models.")
@click.option("--out", type=NEW, required=True)
def main(
    representation: Path, tables: Path, cohort: Path, scoring: Scoring, threads: int, models: Path, out: Path
) -> None:
    run_genes(representation, tables, read_study(cohort, scoring, threads=threads), models=models, out=out)


if __name__ == "__main__":
    main()
