"""The benchmark's steps in the user's process."""

from pathlib import Path

from pyutils.benchmark.plan import BenchmarkJobs
from pyutils.benchmark.run import run_budgets, run_conclusions, run_contest, run_genes, run_saved_models
from pyutils.predict.settings import Part
from pyutils.run.local import LocalRun
from pyutils.store.memo import Memo
from pyutils.tables.names import BUDGETS
from pyutils.task.records import record_of


def score_targets(run: LocalRun) -> None:
    if not (jobs := record_of(BenchmarkJobs, run.jobs)):
        return
    cohort, out, parts = run.out / "cohort", run.out / "benchmark", run.work / "findings"
    scoring, threads, saved, pooled = jobs.scoring, run.threads, run.cohort.saved, run.pooled | run.derived
    run.handed["benchmark", "tables", ""] = out
    if saved.models:
        run.starting("Applying the models")
        genes = [Path(file) for file in saved.gene_models]
        means = [path for part, path in pooled.items() if part.pooling == "mean"]
        folder = Path(saved.models[0]).parent
        run_saved_models(
            folder, genes, means, tables=run.work, cohort=cohort, scoring=scoring, threads=threads, out=out
        )
        return
    for number, contest in enumerate(jobs.contests + jobs.further):
        present = [pooled[part] for part in contest.parts if part in pooled]
        if len(present) == len(contest.parts) or (present and not contest.needs_all):
            run.starting(f"Scoring {contest.name}")
            part = parts / str(number)
            run_contest(contest, present, cohort=cohort, scoring=scoring, memo=Memo(), threads=threads, out=part)
    for name in (name for name in jobs.genes if name in run.means):
        run.starting(f"Scoring {name} on each gene")
        mean, models, part = run.means[name], out / "gene_models" / f"{name}.parquet", parts / f"genes of {name}"
        run_genes(mean, tables=run.work, cohort=cohort, scoring=scoring, threads=threads, models=models, out=part)
        run.handed["benchmark", "gene_models", name] = models
    for name in (name for name in jobs.with_budgets if name in run.means):
        reduced, part = run.reduced[Part(name, BUDGETS)], parts / f"budgets of {name}"
        run_budgets(name, jobs.budgets, reduced, status=run.status, cohort=cohort, scoring=scoring, out=part)
    run.starting("Concluding")
    run_conclusions(list(parts.iterdir()), cohort=cohort, scoring=scoring, out=out)
