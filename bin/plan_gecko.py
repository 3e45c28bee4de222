#!/usr/bin/env python3
"""Set the example patients aside, finish the concepts, make the splits, and divide the fits among tasks."""

from pathlib import Path

import click

from pyutils.gecko.run import run_splitting
from pyutils.gecko.settings import SplitJob
from pyutils.task.command import EXISTING, NEW, Worker
from pyutils.task.records import Json, write_record


@click.command(cls=Worker, help=__doc__)
@click.option("--job", type=Json(SplitJob), required=True)
@click.option("--tables", type=EXISTING, required=True)
@click.option("--bags", type=NEW, required=True, help="Holds the summary of each batch's bags in a folder of its own.")
@click.option("--vectors", type=NEW, required=True, help="Holds the encoded concepts or a checkpoint, if there is one.")
@click.option("--means", type=NEW, required=True, help="With a checkpoint, holds the mean embeddings in folders.")
@click.option("--out", type=NEW, required=True)
def main(job: SplitJob, tables: Path, bags: Path, vectors: Path, means: Path, out: Path) -> None:
    summaries, pooled = sorted(bags.glob("*/*")), sorted(means.glob("*/*"))
    tasks = run_splitting(job, tables, summaries, next(vectors.glob("*"), None), pooled, out)
    write_record(out / "tasks.json", tasks)


if __name__ == "__main__":
    main()
