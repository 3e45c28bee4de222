#!/usr/bin/env python3
"""Read and check the user's tables. Problems go into plan.json, so that the workflow can add its own to them."""

import json
from dataclasses import asdict
from pathlib import Path

import click

from pyutils.cohort.inputs import read_inputs
from pyutils.cohort.stored import store_inputs
from pyutils.encoders.catalogue import parse_encoders
from pyutils.task.command import EXISTING, NEW, Worker
from pyutils.task.files import write_json


@click.command(cls=Worker, help=__doc__)
@click.option("--samplesheet", type=EXISTING, required=True)
@click.option("--expression", type=EXISTING)
@click.option("--clinical", type=EXISTING)
@click.option("--programmes", type=EXISTING, help="Given only if the benchmark is to run.")
@click.option("--settings", type=EXISTING, required=True, help="JSON: encoders, expression_scale.")
@click.option("--out", type=NEW, required=True)
def main(settings: Path, out: Path, **tables: Path) -> None:
    options = json.loads(settings.read_bytes())
    inputs = read_inputs(**tables, expression_scale=options["expression_scale"])
    encoders = []
    with inputs.checking():
        encoders = parse_encoders(options["encoders"])
    if not inputs.problems:
        store_inputs(inputs, out / "tables")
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
