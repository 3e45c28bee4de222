#!/usr/bin/env python3
"""Print the tiles, disk and tasks that a run will take."""

import click

from pyutils.plan.forecast import Counts, forecast
from pyutils.plan.run import Plan
from pyutils.task.command import Worker
from pyutils.task.records import Json


@click.command(cls=Worker, help=__doc__)
@click.option("--plan", type=Json(Plan), required=True)
@click.option("--counts", type=Json(Counts), required=True)
def main(plan: Plan, counts: Counts) -> None:
    assert plan.jobs
    click.echo(forecast(plan.cohort, plan.jobs, counts))


if __name__ == "__main__":
    main()
