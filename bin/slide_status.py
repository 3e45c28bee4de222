#!/usr/bin/env python3
"""Give each slide one status, and say whether too many failures, or copies, must stop the run."""

from pathlib import Path

import click

from pyutils.cohort.options import StatusJob
from pyutils.cohort.status import read_steps, run_status
from pyutils.task.command import EXISTING, NEW, Worker
from pyutils.task.files import write_json
from pyutils.task.records import Json


@click.command(cls=Worker, help=__doc__)
@click.option("--job", type=Json(StatusJob), required=True)
@click.option("--slides", type=EXISTING, required=True)
@click.option("--steps", type=NEW, required=True, help="Holds each task's table in a folder of its own.")
@click.option("--optional", type=NEW, required=True, help="The same, for tasks whose failures do not fail a slide.")
@click.option("--problems", type=NEW, required=True, help="JSON to write: why the run must stop.")
@click.option("--out", type=NEW, required=True)
def main(job: StatusJob, slides: Path, steps: Path, optional: Path, problems: Path, out: Path) -> None:
    rows, others = ([row for path in folder.glob("*/*") for row in read_steps(path)] for folder in (steps, optional))
    write_json(problems, run_status(job, slides, rows, others, out))


if __name__ == "__main__":
    main()
