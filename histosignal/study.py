"""Run a plan's jobs in this process, one after the other, by the functions that the pipeline's tasks call."""

import os
import shutil
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from importlib import metadata
from pathlib import Path

from histosignal.tiles import LocalTiles
from pyutils.atlas.run import run_atlas
from pyutils.benchmark.run import run_budgets, run_conclusions, run_contest, run_genes, run_saved_models
from pyutils.cohort.build import run_cohort
from pyutils.cohort.status import read_steps, run_status
from pyutils.encoders.importing import import_slides
from pyutils.plan.atlas import AtlasJobs
from pyutils.plan.benchmark import BenchmarkJobs
from pyutils.plan.cohort import Cohort
from pyutils.plan.jobs import Jobs
from pyutils.plan.tissues import TissueJobs
from pyutils.pooling.cohort import run_pooling
from pyutils.pooling.reduced import reduce_batch
from pyutils.predict.settings import Part
from pyutils.predict.study import Study, read_study
from pyutils.report.handover import Named
from pyutils.report.run import run_report
from pyutils.store.memo import Memo
from pyutils.tables.features import STEPS
from pyutils.tables.names import BUDGETS, SAMPLE
from pyutils.tables.parquet import Row
from pyutils.task.batch import StagedSlide
from pyutils.task.errors import InputError, abridged


@dataclass
class LocalRun:
    """`work` holds the checked tables. `starting` is told the name of each step as it begins."""

    cohort: Cohort
    jobs: Jobs
    work: Path
    out: Path
    starting: Callable[[str], None]
    threads: int = field(default_factory=lambda: len(os.sched_getaffinity(0)))
    reduced: dict[Part, list[Path]] = field(default_factory=lambda: defaultdict(list))
    pooled: dict[Part, Path] = field(default_factory=dict)
    by_type: dict[Part, Path] = field(default_factory=dict)
    named: list[Named] = field(default_factory=list)
    warned: list[str] = field(default_factory=list)

    @property
    def status(self) -> Path:
        return self.out / "slides" / "status.parquet"

    @property
    def means(self) -> dict[str, Path]:
        return {part.encoder: path for part, path in self.pooled.items() if part.pooling == "mean"}

    def run(self) -> None:
        """All but the report."""
        _warn(self.cohort.warnings)
        steps = self._reduce()
        _stop_on(run_status(self.jobs.status, self.work / "slides.parquet", steps, [], self.out))
        self.starting("Settling the cohort")
        self._pool()
        run_cohort(
            self.jobs.settling, self.work, self.out / "slides", [], list(self.means.values()), self.out / "cohort"
        )
        typed = self._tissues(self.jobs.tissues) if self.jobs.tissues else []
        study, saved = None, self.cohort.saved.models
        if self.jobs.benchmark:
            study = read_study(self.out / "cohort", self.jobs.benchmark.scoring, threads=self.threads)
            self._benchmark(self.jobs.benchmark, study)
        for tiles in typed:
            self.named += tiles.explain(self.jobs.maps, study, Path(saved[0]).parent if saved else None)
        if self.jobs.atlas:
            self._atlases(self.jobs.atlas)

    def _reduce(self) -> list[Row]:
        """Each batch's converted features are deleted once they are reduced. Returns the rows of the steps table."""
        if self.cohort.embedded:
            self.reduced[Part(self.cohort.embedded, "mean")].append(self.work / "embedded" / "mean.parquet")
            return read_steps(self.work / "embedded" / "steps.parquet")
        steps: list[Row] = []
        for number, batch in enumerate(self.cohort.batches, 1):
            self.starting(f"Reading features, batch {number} of {len(self.cohort.batches)}")
            slides = [
                StagedSlide(own.slide_id, Path(own.staged[0]), own.mpp, encoder=own.encoder, simulated=own.simulated)
                for own in batch.imports
            ]
            steps += import_slides(slides, out=self.work)
            for folder in list(self.work.glob("features/*")):
                reduction, out = self.jobs.representations[folder.name], self.work / batch.name / folder.name
                reduce_batch(reduction.job, folder.iterdir(), out)
                for method in reduction.methods:
                    self.reduced[Part(folder.name, method)].append(out / f"{method}.parquet")
                shutil.rmtree(folder)
        failed = [f"Slide {row['slide_id']} is left out. {row['reason']}" for row in steps if row["status"] != "ok"]
        _warn(abridged(failed, "slides"))
        return steps

    def _pool(self) -> None:
        for job in (job for own in self.jobs.representations.values() for job in own.poolings):
            if parts := self.reduced[part := Part(job.encoder, job.pooling)]:
                self.pooled[part] = self.out / "representations" / job.encoder / f"{job.pooling}.parquet"
                training = [Path(file) for file in self.cohort.saved.training.get(job.encoder, ())]
                messages = run_pooling(job, parts, self.status, training, self.pooled[part])
                _stop_on(messages.problems)
                _warn(messages.warnings)
                self.warned += messages.warnings
        self.named += [Named("cohort", "means", encoder, path) for encoder, path in self.means.items()]

    def _tissues(self, jobs: TissueJobs) -> list[LocalTiles]:
        """The encoders whose tiles were given types."""
        found = []
        for name in (name for name in jobs.encoders if name in self.means):
            tiles = LocalTiles(
                name, self.cohort.batches, self.means[name], self.status, self.work, self.out, self.starting
            )
            self.by_type |= tiles.find_types(jobs, self.reduced[Part(name, SAMPLE)])
            found += [tiles] * bool(tiles.typed)
        return found

    def _benchmark(self, jobs: BenchmarkJobs, study: Study) -> None:
        cohort, out, saved, parts = (
            self.out / "cohort",
            self.out / "benchmark",
            self.cohort.saved,
            self.work / "findings",
        )
        pooled = self.pooled | self.by_type
        self.named.append(Named("benchmark", "tables", "", out))
        if saved.models:
            self.starting("Applying the models")
            genes = [Path(file) for file in saved.gene_models]
            means = [path for part, path in pooled.items() if part.pooling == "mean"]
            run_saved_models(Path(saved.models[0]).parent, genes, means, self.work, study, out)
            return
        for number, contest in enumerate(jobs.contests + jobs.further):
            present = [pooled[part] for part in contest.parts if part in pooled]
            if len(present) == len(contest.parts) or (present and not contest.needs_all):
                self.starting(f"Scoring {contest.name}")
                run_contest(contest, present, study, Memo(), parts / str(number))
        for name in (name for name in jobs.genes if name in self.means):
            self.starting(f"Scoring {name} on each gene")
            models = out / "gene_models" / f"{name}.parquet"
            run_genes(self.means[name], self.work, study, models=models, out=parts / f"genes of {name}")
            self.named.append(Named("benchmark", "gene_models", name, models))
        for name in (name for name in jobs.with_budgets if name in self.means):
            reduced = self.reduced[Part(name, BUDGETS)]
            run_budgets(name, jobs.budgets, reduced, self.status, study, parts / f"budgets of {name}")
        self.starting("Concluding")
        run_conclusions(list(parts.iterdir()), study, cohort=cohort, out=out)

    def _atlases(self, jobs: AtlasJobs) -> None:
        for name in (name for name in jobs.atlases if name in self.means):
            saved, out = jobs.atlases[name], self.out / "atlas" / name
            run_atlas(
                replace(jobs.settings, threads=self.threads),
                self.means[name],
                tables=self.work,
                cohort=self.out / "cohort",
                saved=Path(saved[0]).parent if saved else None,
                out=out,
                starting=lambda part: self.starting(f"Working on {part}"),
            )
            self.named.append(Named("atlas", "tables", name, out))

    def report(self) -> None:
        (tables := self.work / "for the report").mkdir()
        for file in (*self.out.glob("slides/*.parquet"), *self.out.glob("cohort/*.parquet")):
            shutil.copy(file, tables)
        said, versions = [*self.cohort.warnings, *sorted(self.warned)], {"histosignal": metadata.version("histosignal")}
        record = replace(self.jobs.report, warnings=said, versions=versions)
        training = [Named("cohort", "training", Path(file).stem, Path(file)) for file in self.cohort.saved.cohort]
        run_report(record, [*self.named, *training], tables=tables, memo=Memo(), out=self.out)


def _warn(messages: Iterable[str]) -> None:
    for message in messages:
        warnings.warn(message, stacklevel=1)


def _stop_on(problems: list[str]) -> None:
    if problems:
        raise InputError(*problems)
