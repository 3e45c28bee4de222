#!/usr/bin/env python3
"""Compare the tile predictions of a batch of slides with their spatial RNA, and print why any is left out."""

from pathlib import Path

import click

from pyutils.spatial.run import run_comparison
from pyutils.spatial.settings import Settings
from pyutils.task.batch import Entry, staged_files, staged_slides
from pyutils.task.command import EXISTING, NEW, Worker
from pyutils.task.records import Json


@click.command(cls=Worker, help=__doc__)
@click.option("--settings", type=Json(Settings), required=True)
@click.option("--features", type=EXISTING, required=True, help="A folder of <slide>.parquet.")
@click.option("--listed", type=Json(list[Entry]), required=True)
@click.option("--spots", type=EXISTING, required=True, help="Holds the nth of those files in <n>/.")
@click.option("--batch", type=Json(list[Entry]), required=True)
@click.option("--staged", type=NEW, required=True, help="Holds the batch's nth file in <n>/.")
@click.option("--representation", type=EXISTING, required=True)
@click.option("--saved", type=NEW, required=True, help="Holds a finished run's models, if those are to be used.")
@click.option("--gene-map", type=NEW, required=True, help="Holds any --gene_map in 1/.")
@click.option("--status", type=EXISTING, required=True)
@click.option("--cohort", type=EXISTING, required=True)
@click.option("--out", type=NEW, required=True)
def main(
    settings: Settings,
    features: Path,
    listed: list[Entry],
    spots: Path,
    batch: list[Entry],
    staged: Path,
    representation: Path,
    saved: Path,
    gene_map: Path,
    status: Path,
    cohort: Path,
    out: Path,
) -> None:
    measured = {entry.slide_id: file for entry, file in zip(listed, staged_files(spots), strict=True)}
    slides = {slide.slide_id: slide.path for slide in staged_slides(batch, staged)}
    given = {"features": features, "representation": representation, "status": status, "cohort": cohort, "out": out}
    models, names = saved if saved.exists() else None, next(iter(staged_files(gene_map)), None)
    click.echo("\n".join(run_comparison(settings, measured, slides, saved=models, gene_map=names, **given)))


if __name__ == "__main__":
    main()
