#!/usr/bin/env python3
"""Settle each encoder's precision, on the kind of machine that will encode."""

from pathlib import Path

import click

from pyutils.device import task_device
from pyutils.encoders.precision import resolved_precision
from pyutils.encoders.recipe import Encoder
from pyutils.task.command import NEW, Worker
from pyutils.task.files import write_json
from pyutils.task.records import Json


@click.command(cls=Worker, help=__doc__)
@click.option("--encoders", type=Json(list[Encoder]), required=True)
@click.option("--precision", type=str, required=True)
@click.option("--out", type=NEW, required=True)
def main(encoders: list[Encoder], precision: str, out: Path) -> None:
    write_json(out, {own.name: resolved_precision(own, task_device(), asked=precision) for own in encoders})


if __name__ == "__main__":
    main()
