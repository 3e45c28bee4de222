"""The whole plan of a run."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from pyutils.plan.cohort import Cohort, plan_cohort
from pyutils.plan.findings import Findings
from pyutils.plan.inputs import Chosen
from pyutils.plan.jobs import Jobs, Resolved, plan_jobs
from pyutils.plan.places import Answered
from pyutils.plan.slide_encoders import tiles_name
from pyutils.store.features import FeatureStore
from pyutils.tables.parquet import Provenance, stamp_of


@dataclass(frozen=True)
class Plan:
    """It has no `jobs` if there are problems, or if weights must first be fetched and read."""

    cohort: Cohort
    jobs: Jobs | None


def plan_run(
    chosen: Chosen,
    findings: Findings,
    answers: Iterable[Answered],
    *,
    resolved: Resolved | None = None,
    store: FeatureStore | None = None,
    training: Sequence[Path] = (),
) -> Plan:
    """`training` has a file for each encoder of --apply, which describes the features that it was fitted on."""
    cohort = plan_cohort(chosen, findings, answers)
    if cohort.problems or (cohort.models and not resolved):
        return Plan(cohort, None)
    resolved, saved = resolved or Resolved(), {about["features"]: about["recipe"] for about in map(stamp_of, training)}
    stored = _stored_recipes(cohort, resolved, store) if store else {}
    return Plan(cohort, plan_jobs(cohort, findings, resolved, stored=stored, saved=saved))


def _stored_recipes(cohort: Cohort, resolved: Resolved, store: FeatureStore) -> dict[str, Provenance]:
    slides = {entry.slide_id for batch in cohort.batches for entry in batch.slides}
    weights = {record.name: record.weights_sha256 for record in resolved.records}
    # By the name of some features, the model that makes them.
    made_by = {tiles_name(own) if own.over else own.name: own.over or own.name for own in cohort.models if slides}
    return {name: recipe for name, own in made_by.items() if (recipe := store.recipe(name, weights.get(own), slides))}
