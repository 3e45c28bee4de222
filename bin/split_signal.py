#!/usr/bin/env python3
"""Say which tissue type carries each target that one encoder predicts."""

from pathlib import Path

import click

from pyutils.predict.settings import Scoring
from pyutils.predict.study import read_study
from pyutils.task.command import EXISTING, NEW, Worker
from pyutils.task.records import Json
from pyutils.tissues.targets import run_carriers


@click.command(cls=Worker, help=__doc__)
@click.option("--looks", type=EXISTING, required=True)
@click.option("--mean", type=EXISTING, required=True, help="The patients' embeddings.")
@click.option("--benchmark", type=EXISTING, required=True, help="The folder of its scores and verdicts.")
@click.option("--saved", type=NEW, required=True, help="Holds any models of --apply.")
@click.option("--cohort", type=EXISTING, required=True)
@click.option("--scoring", type=Json(Scoring), required=True)
@click.option("--models", type=NEW, required=True, help="The held-out models to write.")
@click.option("--out", type=NEW, required=True)
def main(
    looks: Path, mean: Path, benchmark: Path, saved: Path, cohort: Path, scoring: Scoring, models: Path, out: Path
) -> None:
    applied = saved if saved.exists() else None
    run_carriers(looks, mean, benchmark, applied, read_study(cohort, scoring), models=models, out=out)


if __name__ == "__main__":
    main()
