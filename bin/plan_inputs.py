#!/usr/bin/env python3
"""Settle the parameters, which analyses run, and which tables are read."""

from pathlib import Path

import click

from pyutils.plan.inputs import Request, plan_inputs
from pyutils.task.command import NEW, Worker
from pyutils.task.records import Json, write_record


@click.command(cls=Worker, help=__doc__)
@click.option("--request", type=Json(Request), required=True)
@click.option("--out", type=NEW, required=True)
def main(request: Request, out: Path) -> None:
    write_record(out, plan_inputs(request))


if __name__ == "__main__":
    main()
