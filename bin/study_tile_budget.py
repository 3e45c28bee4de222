#!/usr/bin/env python3
"""Score one encoder on samples of its tiles."""

import json
from pathlib import Path

import click

from pyutils.benchmark.study import read_study
from pyutils.benchmark.tile_budget import tile_budgets
from pyutils.pooling.patients import usable_features
from pyutils.tables.benchmark import findings, write_findings
from pyutils.task.command import EXISTING, NEW, Worker


@click.command(cls=Worker, help=__doc__)
@click.option("--name", required=True)
@click.option("--features", type=EXISTING, required=True, help="A folder of <slide>.parquet.")
@click.option("--status", type=EXISTING, required=True)
@click.option("--cohort", type=EXISTING, required=True)
@click.option("--settings", type=EXISTING, required=True)
@click.option("--out", type=NEW, required=True)
@click.argument("budgets", type=int, nargs=-1)
def main(name: str, features: Path, status: Path, cohort: Path, settings: Path, out: Path, budgets: list[int]) -> None:
    study, found = read_study(cohort, **json.loads(settings.read_bytes())), findings()
    found["tile_budgets"] = tile_budgets(name, *usable_features(features, status), study, budgets=sorted(set(budgets)))
    write_findings(found, out, study.provenance)


if __name__ == "__main__":
    main()
