#!/usr/bin/env python3
"""Read and check the user's tables. Problems go into plan.json, so that the workflow can add its own to them."""

import json
from dataclasses import asdict
from pathlib import Path

import click

from pyutils.cohort.atlas_inputs import read_atlas_inputs, store_atlas_inputs
from pyutils.cohort.inputs import read_inputs
from pyutils.cohort.stored import store_inputs
from pyutils.encoders.catalogue import parse_encoders
from pyutils.task.batch import staged_file
from pyutils.task.command import EXISTING, NEW, Worker
from pyutils.task.files import write_json


@click.command(cls=Worker, help=__doc__)
@click.option("--staged", type=EXISTING, required=True, help="Holds the nth table in <n>/.")
@click.option("--settings", type=EXISTING, required=True, help="JSON: the tables by name, and how to read them.")
@click.option("--out", type=NEW, required=True)
def main(staged: Path, settings: Path, out: Path) -> None:
    options = json.loads(settings.read_bytes())
    files = {name: staged_file(staged, number) for number, name in enumerate(options["tables"], 1)}
    inputs = read_inputs(files, expression_scale=options["expression_scale"], targets=options["targets"])
    encoders = []
    with inputs.checking():
        encoders = parse_encoders(options["encoders"])
    atlas = options["atlas"] and read_atlas_inputs(files, inputs, options["atlas"])
    if not inputs.problems:
        store_inputs(inputs, out / "tables")
        if atlas:
            store_atlas_inputs(atlas, out / "tables" / "atlas")
    plan = {
        "problems": inputs.problems,
        "warnings": inputs.warnings,
        "rows": [asdict(row) for row in inputs.rows],
        "encoders": [asdict(encoder) for encoder in encoders],
        "targets": inputs.targets,
        "expression_scale": inputs.expression_scale,
        "inputs": inputs.digests,
    }
    write_json(out / "plan.json", plan)


if __name__ == "__main__":
    main()
