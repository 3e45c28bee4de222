#!/usr/bin/env python3
"""Turn a batch's cell detections into measurements for the benchmark's controls."""

from pathlib import Path

import click

from pyutils.slides.detected import measure_detections
from pyutils.tables.results import MEASUREMENTS, STATUS
from pyutils.task.batch import Entry, staged_file
from pyutils.task.command import EXISTING, NEW, Worker
from pyutils.task.errors import InputError
from pyutils.task.files import write_json
from pyutils.task.records import Json


@click.command(cls=Worker, help=__doc__)
@click.option("--batch", type=Json(list[Entry]), required=True)
@click.option("--staged", type=EXISTING, required=True, help="Holds the nth file in <n>/.")
@click.option("--status", type=EXISTING, required=True, help="For the scale of each slide.")
@click.option("--encoding", type=Json(str), required=True, help="Of the tables that are not Unicode.")
@click.option("--problems", type=NEW, required=True, help="JSON to write: why files cannot be used.")
@click.option("--out", type=NEW, required=True)
def main(batch: list[Entry], staged: Path, status: Path, encoding: str, problems: Path, out: Path) -> None:
    usable = {row["slide_id"]: row["mpp"] for row in STATUS.read(status).to_pylist() if row["status"] == "ok"}
    rows, refused = [], []
    for number, entry in enumerate(batch, 1):
        if (slide := entry.slide_id) in usable:
            try:
                found = measure_detections(
                    staged_file(staged, number), mpp=entry.mpp or usable[slide], encoding=encoding
                )
                rows += [{"slide_id": slide, "name": name, "value": value} for name, value in found.items()]
            except InputError as error:
                refused += [f"The detections of slide {slide}: {problem}" for problem in error.problems]
    MEASUREMENTS.write(out, rows)
    write_json(problems, refused)


if __name__ == "__main__":
    main()
