#!/usr/bin/env python3
"""Write the report, each slide's overlay, the exports and the record of the run."""

from pathlib import Path

import click

from pyutils.report.handover import read_names
from pyutils.report.record import RunRecord
from pyutils.report.run import run_report
from pyutils.store.memo import Memo
from pyutils.task.command import EXISTING, NEW, Worker
from pyutils.task.records import Json


@click.command(cls=Worker, help=__doc__)
@click.option("--run", type=Json(RunRecord), required=True)
@click.option("--tables", type=EXISTING, required=True)
@click.option("--tilings", type=NEW, required=True, help="Holds each tiling task's output in a folder of its own.")
@click.option("--measurements", type=NEW, required=True, help="The same for the measurements.")
@click.option("--analyses", type=NEW, required=True, help="Holds the analyses' nth file or folder in <n>/.")
@click.option("--names", type=EXISTING, required=True, help="JSON: the analysis, name and owner of each of those.")
@click.option("--memo", type=EXISTING, required=True)
@click.option("--out", type=NEW, required=True)
def main(
    run: RunRecord, tables: Path, tilings: Path, measurements: Path, analyses: Path, names: Path, memo: Path, out: Path
) -> None:
    named, tiled, measured = read_names(names, analyses), sorted(tilings.glob("*/*")), sorted(measurements.glob("*/*"))
    run_report(run, named, tables=tables, tilings=tiled, measurements=measured, memo=Memo.read(memo), out=out)


if __name__ == "__main__":
    main()
