#!/usr/bin/env python3
"""Pretrain one method on one split and evaluate it, or apply its checkpoint to a second cohort."""

import json
from pathlib import Path

import click
import torch

from pyutils.cohort.stored import read_matrix
from pyutils.gecko.checkpoint import save_checkpoint
from pyutils.gecko.job import read_job, write_representations
from pyutils.gecko.settings import Settings
from pyutils.gecko.trained import apply_checkpoint, train_and_evaluate
from pyutils.tables.gecko import GECKO_TABLES
from pyutils.task.command import EXISTING, NEW, Worker


@click.command(cls=Worker, help=__doc__)
@click.option("--method", required=True)
@click.option("--split", type=EXISTING, required=True)
@click.option("--source", type=EXISTING, required=True, help="The concepts, or a checkpoint.")
@click.option("--features", type=EXISTING, required=True, help="Holds concept/, and deep/ if that is another encoder.")
@click.option("--expression", type=NEW, required=True)
@click.option("--settings", type=EXISTING, required=True, help="JSON: the fields of Settings.")
@click.option(
    "--anchor", type=EXISTING, required=True, help="Links to a file of this job's own. Epochs are kept beside it."
)
@click.option("--threads", default=1)
@click.option("--out", type=NEW, required=True)
def main(
    method: str,
    split: Path,
    source: Path,
    features: Path,
    expression: Path,
    settings: Path,
    anchor: Path,
    threads: int,
    out: Path,
) -> None:
    torch.set_num_threads(threads)
    job, saved = read_job(method, split, source, features, Settings(**json.loads(settings.read_bytes())))
    progress = anchor.resolve().with_name("progress.safetensors")
    if saved:
        trained = apply_checkpoint(job, saved)
    else:
        trained = train_and_evaluate(job, read_matrix(expression), threads=threads, progress=progress)
    GECKO_TABLES.write(trained.tables, out / "findings", {}, tsv=False)
    if trained.checkpoint:
        name = method if job.split.scheme == "all" else f"{method}-{job.split.name}"
        save_checkpoint(trained.checkpoint, out / "checkpoints" / f"{name}.safetensors")
    if job.split.scheme == "benchmark":
        write_representations(job, trained.vectors, out / "representations")
    progress.unlink(missing_ok=True)


if __name__ == "__main__":
    main()
