"""The benchmark's steps in the user's process."""

from pathlib import Path

from pyutils.benchmark.run import run_budgets, run_conclusions, run_contest, run_genes, run_saved_models
from pyutils.predict.settings import Part
from pyutils.predict.study import read_study
from pyutils.plan.benchmark import BenchmarkJobs
from pyutils.run.local import LocalRun
from pyutils.store.memo import Memo
from pyutils.tables.names import BUDGETS
from pyutils.task.records import record_of


def score_targets(run: LocalRun) -> None:
    if not (jobs := record_of(BenchmarkJobs, run.jobs)):
        return
    cohort, out, parts = run.out / "cohort", run.out / "benchmark", run.work / "findings"
    study, saved = read_study(cohort, jobs.scoring, threads=run.threads), run.cohort.saved
    pooled = run.pooled | run.derived
    run.handed["benchmark", "tables", ""] = out
    if saved.models:
        run.starting("Applying the models")
        genes = [Path(file) for file in saved.gene_models]
        means = [path for part, path in pooled.items() if part.pooling == "mean"]
        run_saved_models(Path(saved.models[0]).parent, genes, means, run.work, study, out)
        return
    for number, contest in enumerate(jobs.contests + jobs.further):
        present = [pooled[part] for part in contest.parts if part in pooled]
        if len(present) == len(contest.parts) or (present and not contest.needs_all):
            run.starting(f"Scoring {contest.name}")
            run_contest(contest, present, study, Memo(), parts / str(number))
    for name in (name for name in jobs.genes if name in run.means):
        run.starting(f"Scoring {name} on each gene")
        models = out / "gene_models" / f"{name}.parquet"
        run_genes(run.means[name], run.work, study, models=models, out=parts / f"genes of {name}")
        run.handed["benchmark", "gene_models", name] = models
    for name in (name for name in jobs.with_budgets if name in run.means):
        reduced = run.reduced[Part(name, BUDGETS)]
        run_budgets(name, jobs.budgets, reduced, run.status, study, parts / f"budgets of {name}")
    run.starting("Concluding")
    run_conclusions(list(parts.iterdir()), study, cohort=cohort, out=out)
