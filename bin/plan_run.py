#!/usr/bin/env python3
"""Report every problem of the parameters, the tables and their files; or settle the batches and the jobs."""

from pathlib import Path

import click

from pyutils.plan.findings import Findings
from pyutils.plan.inputs import Chosen
from pyutils.plan.jobs import Resolved
from pyutils.plan.places import Answered
from pyutils.plan.run import plan_run
from pyutils.store.features import FeatureStore
from pyutils.store.folders import Folders
from pyutils.store.results import ResultsFolder
from pyutils.task.batch import staged_files
from pyutils.task.command import EXISTING, NEW, Worker
from pyutils.task.records import Json, write_record


@click.command(cls=Worker, help=__doc__)
@click.option("--chosen", type=Json(Chosen), required=True)
@click.option("--findings", type=Json(Findings), required=True)
@click.option("--survey", type=Json(list[Answered]), required=True)
@click.option("--resolved", type=Json(Resolved), help="Once the weights have been read.")
@click.option(
    "--training", type=NEW, required=True, help="Holds the nth file that describes a saved model's features in <n>/."
)
@click.option("--folders", type=EXISTING, required=True)
@click.option("--out", type=NEW, required=True)
def main(
    chosen: Chosen,
    findings: Findings,
    survey: list[Answered],
    resolved: Resolved | None,
    training: Path,
    folders: Path,
    out: Path,
) -> None:
    places = Folders.read(folders)
    plan = plan_run(
        chosen, findings, survey, resolved=resolved, store=FeatureStore(places), training=staged_files(training)
    )
    plan.cohort.problems += [] if resolved else ResultsFolder(places).open()
    write_record(out, plan)


if __name__ == "__main__":
    main()
