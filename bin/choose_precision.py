#!/usr/bin/env python3
"""Load every model on the kind of machine that will encode. Settle each tile encoder's precision, and time it."""

from pathlib import Path

import click

from pyutils.encoders.recipe import Encoder
from pyutils.encoders.trial import try_models
from pyutils.task.batch import staged_files
from pyutils.task.command import EXISTING, NEW, Worker
from pyutils.task.records import Json, write_record


@click.command(cls=Worker, help=__doc__)
@click.option("--encoders", type=Json(list[Encoder]), required=True)
@click.option("--weights", type=EXISTING, required=True, help="Holds the nth encoder's weights in <n>/.")
@click.option("--precision", type=str, required=True)
@click.option("--threads", default=1)
@click.option("--out", type=NEW, required=True)
def main(encoders: list[Encoder], weights: Path, precision: str, threads: int, out: Path) -> None:
    write_record(out, try_models(encoders, staged_files(weights), precision=precision, threads=threads))


if __name__ == "__main__":
    main()
