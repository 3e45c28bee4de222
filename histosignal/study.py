"""Run a plan's jobs in this process, one after the other, by the functions that the pipeline's tasks call."""

import os
import shutil
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from importlib import metadata
from pathlib import Path

from histosignal.local_tissues import explain_by_types, find_types
from pyutils.atlas.local import build_atlases
from pyutils.benchmark.local import score_targets
from pyutils.cohort.build import run_cohort
from pyutils.cohort.status import read_steps, run_status
from pyutils.encoders.importing import import_slides
from pyutils.plan.jobs import Jobs, Reduction
from pyutils.pooling.cohort import run_pooling
from pyutils.pooling.reduced import reduce_batch
from pyutils.predict.settings import Part
from pyutils.report.handover import Named
from pyutils.report.record import RunRecord
from pyutils.report.run import run_report
from pyutils.run.analysis import CohortPlan
from pyutils.run.local import LocalRun
from pyutils.store.memo import Memo
from pyutils.tables.features import Step
from pyutils.task.batch import StagedSlide
from pyutils.task.errors import InputError, abridged

# Each does nothing unless the plan has jobs for it.
ANALYSIS_STEPS = (find_types, score_targets, explain_by_types, build_atlases)


def run_jobs(
    cohort: CohortPlan, jobs: Jobs, work: Path, out: Path, starting: Callable[[str], None]
) -> Callable[[], None]:
    """All but the report, which the function that is returned draws. The other arguments are those of `LocalRun`."""
    run = LocalRun(cohort, list(jobs.analyses.values()), work, out, starting, len(os.sched_getaffinity(0)))
    _warn(cohort.warnings)
    steps = _reduce(run, jobs.representations)
    _stop_on(run_status(jobs.status, work / "slides.parquet", steps, [], out))
    starting("Settling the cohort")
    warned = _pool(run, jobs.representations)
    run_cohort(jobs.settling, work, out / "slides", [], list(run.means.values()), out / "cohort")
    for step in ANALYSIS_STEPS:
        step(run)
    return partial(_report, run, replace(jobs.report, warnings=[*cohort.warnings, *sorted(warned)]))


def _reduce(run: LocalRun, reductions: Mapping[str, Reduction]) -> list[Step]:
    """Each batch's converted features are deleted once they are reduced."""
    steps = read_steps(run.work / "embedded" / "steps.parquet") if run.cohort.embedded else []
    for encoder in run.cohort.embedded:
        run.reduced[Part(encoder, "mean")].append(run.work / "embedded" / "encoders" / encoder / "mean.parquet")
    for number, batch in enumerate(run.cohort.batches, 1):
        run.starting(f"Reading features, batch {number} of {len(run.cohort.batches)}")
        slides = [
            StagedSlide(file.slide_id, Path(file.staged[0]), file.mpp, encoder=file.encoder, simulated=file.simulated)
            for file in batch.imports
        ]
        steps += import_slides(slides, out=run.work)
        for folder in list(run.work.glob("features/*")):
            reduction, out = reductions[folder.name], run.work / batch.name / folder.name
            reduce_batch(reduction.job, folder.iterdir(), out)
            for method in reduction.methods:
                run.reduced[Part(folder.name, method)].append(out / f"{method}.parquet")
            shutil.rmtree(folder)
    failed = [f"Slide {step.slide_id} is left out. {step.reason}" for step in steps if step.status != "ok"]
    _warn(abridged(failed, "slides"))
    return steps


def _pool(run: LocalRun, reductions: Mapping[str, Reduction]) -> list[str]:
    """Returns the warnings."""
    warned = []
    for job in (job for reduction in reductions.values() for job in reduction.poolings):
        if rows := run.reduced[part := Part(job.encoder, job.pooling)]:
            run.pooled[part] = run.out / "representations" / job.encoder / f"{job.pooling}.parquet"
            training = [Path(file) for file in run.cohort.saved.training.get(job.encoder, ())]
            messages = run_pooling(job, rows, run.status, training, run.pooled[part])
            _stop_on(messages.problems)
            _warn(messages.warnings)
            warned += messages.warnings
    run.handed.update({("cohort", "means", encoder): path for encoder, path in run.means.items()})
    return warned


def _report(run: LocalRun, record: RunRecord) -> None:
    (tables := run.work / "for the report").mkdir()
    for file in (*run.out.glob("slides/*.parquet"), *run.out.glob("cohort/*.parquet")):
        shutil.copy(file, tables)
    record = replace(record, versions={"histosignal": metadata.version("histosignal")})
    named = [Named(*names, path) for names, path in run.handed.items()]
    named += [Named("cohort", "training", Path(file).stem, Path(file)) for file in run.cohort.saved.cohort]
    run_report(record, named, tables=tables, memo=Memo(), out=run.out)


def _warn(messages: Iterable[str]) -> None:
    for message in messages:
        warnings.warn(message, stacklevel=1)


def _stop_on(problems: list[str]) -> None:
    if problems:
        raise InputError(*problems)
