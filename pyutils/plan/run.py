"""The whole plan of a run."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pyutils.plan.checked import CheckedTables
from pyutils.plan.cohort import plan_cohort
from pyutils.plan.inputs import Chosen
from pyutils.plan.jobs import Jobs, Resolved, plan_jobs
from pyutils.plan.places import Answered
from pyutils.plan.slide_encoders import tiles_name
from pyutils.run.analysis import CohortPlan
from pyutils.store.features import FeatureStore
from pyutils.store.folders import Folders
from pyutils.store.results import ResultsFolder
from pyutils.tables.features import Recipe
from pyutils.tables.parquet import stamp_of
from pyutils.task.command import Staged
from pyutils.task.records import write_record


@dataclass(frozen=True)
class Plan:
    """It has no `jobs` if there are problems, or if weights must first be fetched and read."""

    cohort: CohortPlan
    jobs: Jobs | None


def run_plan(
    chosen: Chosen,
    checked: CheckedTables,
    survey: list[Answered],
    resolved: Resolved | None,
    training: Staged,
    folders: Annotated[Folders, Folders.read],
    out: Path,
) -> None:
    """The first time, before any weights are `resolved`, it also opens --outdir."""
    plan = plan_run(chosen, checked, survey, resolved=resolved, store=FeatureStore(folders), training=training)
    plan.cohort.problems += [] if resolved else ResultsFolder(folders).open()
    write_record(out, plan)


def plan_run(
    chosen: Chosen,
    checked: CheckedTables,
    answers: Iterable[Answered],
    *,
    resolved: Resolved | None = None,
    store: FeatureStore | None = None,
    training: Sequence[Path] = (),
) -> Plan:
    """`training` has a file for each encoder of --apply, which describes the features that it was fitted on."""
    cohort = plan_cohort(chosen, checked, answers)
    if cohort.problems or (cohort.models and not resolved):
        return Plan(cohort, None)
    resolved, saved = resolved or Resolved(), {stamp["features"]: stamp["recipe"] for stamp in map(stamp_of, training)}
    stored = _stored_recipes(cohort, resolved, store) if store else {}
    return Plan(cohort, plan_jobs(cohort, checked, resolved, stored=stored, saved=saved))


def _stored_recipes(cohort: CohortPlan, resolved: Resolved, store: FeatureStore) -> dict[str, Recipe]:
    slides = {entry.slide_id for batch in cohort.batches for entry in batch.slides}
    weights = {record.name: record.weights_sha256 for record in resolved.records}
    # By the name of some features, the model that makes them.
    made_by = {tiles_name(model) if model.over else model.name: model.over or model.name for model in cohort.models}
    recipes = {name: store.recipe(name, weights.get(maker), slides) for name, maker in made_by.items() if slides}
    return {name: recipe for name, recipe in recipes.items() if recipe}
