#!/usr/bin/env python3
"""Predict for this cohort with a finished run's models, and evaluate them where it has the targets."""

from pathlib import Path

import click

from pyutils.benchmark.run import run_saved_models
from pyutils.benchmark.settings import Scoring
from pyutils.benchmark.study import read_study
from pyutils.task.command import EXISTING, NEW, Worker
from pyutils.task.records import Json


@click.command(cls=Worker, help=__doc__)
@click.option("--saved", type=EXISTING, required=True, help="Holds models.parquet and fitted.parquet.")
@click.option(
    "--gene-models", type=NEW, required=True, help="Holds <encoder>.parquet for each that has models of genes."
)
@click.option("--representations", type=EXISTING, required=True, help="Holds each in a folder of its own.")
@click.option("--tables", type=EXISTING, required=True, help="The folder of checked tables.")
@click.option("--cohort", type=EXISTING, required=True)
@click.option("--scoring", type=Json(Scoring), required=True)
@click.option("--out", type=NEW, required=True)
def main(
    saved: Path, gene_models: Path, representations: Path, tables: Path, cohort: Path, scoring: Scoring, out: Path
) -> None:
    genes, pooled = list(gene_models.glob("*")), list(representations.glob("*/*"))
    run_saved_models(saved, genes, pooled, tables, read_study(cohort, scoring), out)


if __name__ == "__main__":
    main()
