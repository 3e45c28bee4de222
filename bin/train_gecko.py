#!/usr/bin/env python3
"""Fit methods on their splits, or take their checkpoints for a second cohort."""

from pathlib import Path

import click

from pyutils.gecko.run_networks import run_training
from pyutils.gecko.settings import TrainingJob
from pyutils.task.command import EXISTING, NEW, Worker
from pyutils.task.records import Json


@click.command(cls=Worker, help=__doc__)
@click.option("--job", type=Json(TrainingJob), required=True)
@click.option(
    "--inputs", type=EXISTING, required=True, help="Holds the splits, the concepts or checkpoints, and any expression."
)
@click.option("--features", type=EXISTING, required=True, help="Holds concept/, and deep/ if that is another encoder.")
@click.option(
    "--work", type=NEW, required=True, help="Nextflow's work folder, where an interrupted attempt may have left epochs."
)
@click.option("--threads", default=1)
@click.option("--out", type=NEW, required=True)
def main(job: TrainingJob, inputs: Path, features: Path, work: Path, threads: int, out: Path) -> None:
    run_training(job, inputs, features, out, work=work, threads=threads)


if __name__ == "__main__":
    main()
