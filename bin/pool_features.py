#!/usr/bin/env python3
"""Pool one encoder's slides into a representation of the patients."""

from pathlib import Path

import click

from pyutils.pooling.cohort import run_pooling
from pyutils.pooling.settings import PoolingJob
from pyutils.task.command import EXISTING, NEW, Worker
from pyutils.task.errors import InputError
from pyutils.task.records import Json, write_record


@click.command(cls=Worker, help=__doc__)
@click.option("--job", type=Json(PoolingJob), required=True)
@click.option("--reduced", type=EXISTING, required=True, help="Holds each batch's rows in a folder of its own.")
@click.option("--batches", type=int, required=True, help="How many of those there must be.")
@click.option("--status", type=EXISTING, required=True)
@click.option("--training", type=NEW, required=True, help="Holds what describes a saved model's training patients.")
@click.option("--messages", type=NEW, required=True, help="JSON to write: the problems and warnings.")
@click.option("--out", type=NEW, required=True)
def main(job: PoolingJob, reduced: Path, batches: int, status: Path, training: Path, messages: Path, out: Path) -> None:
    if len(parts := list(reduced.glob("*/*"))) < batches:
        raise InputError(
            f"A REDUCE task for {job.encoder} failed and was ignored. Mend it, and run again with -resume."
        )
    write_record(messages, run_pooling(job, parts, status, sorted(training.glob("*")), out))


if __name__ == "__main__":
    main()
