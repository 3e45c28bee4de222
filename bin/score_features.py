#!/usr/bin/env python3
"""Score the controls, an encoder, or one variant of an encoder, on every target."""

from pathlib import Path

import click

from pyutils.benchmark.run import run_contest
from pyutils.benchmark.settings import Contest, Scoring
from pyutils.benchmark.study import read_study
from pyutils.store.memo import Memo
from pyutils.task.batch import staged_files
from pyutils.task.command import EXISTING, NEW, Worker
from pyutils.task.records import Json


@click.command(cls=Worker, help=__doc__)
@click.option("--contest", type=Json(Contest), required=True)
@click.option("--representations", type=NEW, required=True, help="Holds the nth part in <n>/.")
@click.option("--cohort", type=EXISTING, required=True)
@click.option("--scoring", type=Json(Scoring), required=True)
@click.option("--memo", type=EXISTING, required=True)
@click.option("--threads", default=1)
@click.option("--out", type=NEW, required=True)
def main(
    contest: Contest, representations: Path, cohort: Path, scoring: Scoring, memo: Path, threads: int, out: Path
) -> None:
    study = read_study(cohort, scoring, threads=threads)
    click.echo(run_contest(contest, staged_files(representations), study, Memo.read(memo), out))


if __name__ == "__main__":
    main()
