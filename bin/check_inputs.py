#!/usr/bin/env python3
"""Read and check the user's tables. Their problems are reported later, with those of the files that they name."""

from pathlib import Path

import click

from pyutils.plan.checking import check_tables
from pyutils.plan.findings import CheckJob
from pyutils.task.batch import staged_files
from pyutils.task.command import EXISTING, NEW, Worker
from pyutils.task.records import Json, write_record


@click.command(cls=Worker, help=__doc__)
@click.option("--job", type=Json(CheckJob), required=True)
@click.option("--staged", type=EXISTING, required=True, help="Holds the nth table in <n>/.")
@click.option("--listed", type=NEW, required=True, help="The same, in a folder for each parameter that is many files.")
@click.option("--out", type=NEW, required=True)
def main(job: CheckJob, staged: Path, listed: Path, out: Path) -> None:
    files = dict(zip(job.paths, staged_files(staged), strict=True))
    many = {folder.name: staged_files(folder) for folder in listed.glob("*")}
    write_record(out / "findings.json", check_tables(files, many, job, out / "tables"))


if __name__ == "__main__":
    main()
