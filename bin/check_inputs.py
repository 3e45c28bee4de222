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
@click.option("--samples", type=NEW, required=True, help="The same for expression that comes sample by sample.")
@click.option("--annotations", type=NEW, required=True, help="And for the annotated slides of --tissue_types.")
@click.option("--out", type=NEW, required=True)
def main(job: CheckJob, staged: Path, samples: Path, annotations: Path, out: Path) -> None:
    files = dict(zip(job.paths, staged_files(staged), strict=True))
    findings = check_tables(files, staged_files(samples), job, out / "tables", staged_files(annotations))
    write_record(out / "findings.json", findings)


if __name__ == "__main__":
    main()
