#!/usr/bin/env python3
"""Draw the training bags of a batch of slides, and take from them the tiles that are examples of concepts."""

from pathlib import Path

import click

from pyutils.gecko.settings import BagJob
from pyutils.gecko.training_bags import run_sampling
from pyutils.task.command import EXISTING, NEW, Worker
from pyutils.task.records import Json


@click.command(cls=Worker, help=__doc__)
@click.option("--job", type=Json(BagJob), required=True)
@click.option("--features", type=EXISTING, required=True, help="Holds concept/, and deep/ if that is another encoder.")
@click.option("--out", type=NEW, required=True)
def main(job: BagJob, features: Path, out: Path) -> None:
    run_sampling(job, features, out)


if __name__ == "__main__":
    main()
