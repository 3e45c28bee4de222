"""The steps of tissue types in the user's process: those before any target is scored, and those after."""

from collections.abc import Iterator
from pathlib import Path

from histosignal.tiles import LocalTiles
from pyutils.benchmark.settings import Part
from pyutils.benchmark.study import read_study
from pyutils.plan.benchmark import BenchmarkJobs
from pyutils.plan.tissues import TissueJobs
from pyutils.run.local import LocalRun
from pyutils.tables.names import SAMPLE
from pyutils.task.records import record_of


def find_types(run: LocalRun) -> None:
    for jobs, tiles in _encoders(run):
        run.derived.update(tiles.find_types(jobs, run.reduced[Part(tiles.encoder, SAMPLE)]))


def explain_by_types(run: LocalRun) -> None:
    benchmark, saved = record_of(BenchmarkJobs, run.jobs), run.cohort.saved.models
    for _, tiles in _encoders(run):
        tiles.typed = {path.parent.name: path for path in tiles.work.glob("*/typed.parquet")}
        if tiles.typed:
            study = read_study(run.out / "cohort", benchmark.scoring, threads=run.threads) if benchmark else None
            for file in tiles.explain(run.cohort.options.maps, study, Path(saved[0]).parent if saved else None):
                run.handed[file.analysis, file.name, file.owner] = file.path


def _encoders(run: LocalRun) -> Iterator[tuple[TissueJobs, LocalTiles]]:
    if jobs := record_of(TissueJobs, run.jobs):
        for name in (name for name in jobs.encoders if name in run.means):
            mean = run.means[name]
            yield jobs, LocalTiles(name, run.cohort.batches, mean, run.status, run.work, run.out, run.starting)
