#!/usr/bin/env python3
"""Give each slide one status. If too many failed, the reasons go into problems.json for the workflow to stop on."""

import json
from pathlib import Path
from typing import Any

import click

from pyutils.cohort.status import over_limit, slide_status
from pyutils.tables.features import STEPS
from pyutils.tables.results import SLIDES, STATUS, write_with_tsv
from pyutils.task.command import EXISTING, NEW, Worker
from pyutils.task.files import write_json


def _rows(path: Path) -> list[dict[str, Any]]:
    """The workflow gathers the rows of encoding itself, as JSON."""
    if path.suffix == ".json":
        return [dict.fromkeys(STEPS.schema.names) | row for row in json.loads(path.read_bytes())]
    return list(STEPS.read(path).to_pylist())


@click.command(cls=Worker, help=__doc__)
@click.option("--slides", type=EXISTING, required=True)
@click.option("--steps", type=NEW, required=True, help="Holds each task's table in a folder of its own.")
@click.option("--optional", type=NEW, required=True, help="The same, for tasks whose failures do not fail a slide.")
@click.option("--max-failed", type=float, required=True)
@click.option("--out", type=NEW, required=True)
def main(slides: Path, steps: Path, optional: Path, max_failed: float, out: Path) -> None:
    rows, others = ([row for path in folder.glob("*/*") for row in _rows(path)] for folder in (steps, optional))
    status = slide_status(SLIDES.read(slides).to_pylist(), rows)
    rows += others
    rows.sort(key=lambda row: (row["slide_id"], row["step"] != "tile", row["encoder"] or "", row["tile_um"] or 0))
    write_with_tsv(STATUS, out / "status.parquet", status, SLIDES.provenance(slides))
    write_with_tsv(STEPS, out / "steps.parquet", rows, SLIDES.provenance(slides))
    write_json(out / "problems.json", over_limit(status, max_failed=max_failed))


if __name__ == "__main__":
    main()
