"""What one method is fitted on, and the methods that need no network."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from pyutils.gecko.baselines import untrained
from pyutils.gecko.checkpoint import Checkpoint, load_checkpoint
from pyutils.gecko.concepts import CONCEPTS, Prior, fit_prior, stored_concepts
from pyutils.gecko.evaluation import Split, read_split
from pyutils.gecko.fitted import Fitted, VectorName
from pyutils.gecko.panther import fit_prototypes, mixture
from pyutils.gecko.settings import PANTHER, Settings
from pyutils.mil.bags import Bag, Bags
from pyutils.pooling.patients import check_same_recipe, common_recipe
from pyutils.tables.arrays import read_arrays


@dataclass(frozen=True)
class Job:
    method: str
    split: Split
    bags: Bags
    prior: Prior
    settings: Settings
    encoders: list[str]
    recipes: list[dict[str, Any]]
    example_patients: list[str]
    examples: int


def read_job(
    method: str, split_file: Path, source: Path, bags: Bags, settings: Settings
) -> tuple[Job, Checkpoint | None]:
    """`source` is the concepts, or for a second cohort a checkpoint."""
    split = read_split(split_file)
    recipes = [
        common_recipe({slide: bags.stamp(files[slide])["recipe"] for slide in split.slides.index})
        for files in (bags.concept, bags.deep)
    ]
    if split.scheme == "applied":
        saved = load_checkpoint(source)
        for name, before, now in zip(saved.encoders, saved.recipes, recipes, strict=True):
            check_same_recipe(name, before, now)
        # This cohort's few shots have this run's probe, whichever the saved model had.
        own = replace(saved.settings, probe=settings.probe, standardise=settings.standardise)
        return Job(method, split, bags, saved.prior, own, saved.encoders, recipes, [], saved.examples), saved
    arrays, about = read_arrays(source, CONCEPTS)
    train = list(split.side(train=True).index)
    prior = fit_prior(
        stored_concepts(arrays, about), train, lambda slide: bags[slide].concept, quantile=settings.quantile
    )
    return Job(
        method, split, bags, prior, settings, about["encoders"], recipes, about["patients"], about["examples"]
    ), None


def as_fitted(
    job: Job,
    weights: Mapping[str, np.ndarray] | None = None,
    *,
    genes: Sequence[str] = (),
    saved: Checkpoint | None = None,
) -> Fitted:
    """The job with the weights that it learned, or with the weights and probes of a `saved` model."""
    model = Checkpoint(
        job.method,
        dict(saved.weights if saved else weights or {}),
        job.prior,
        saved.probes if saved else {},
        job.settings,
        job.encoders,
        job.recipes,
        sorted({*job.split.side(train=True)["patient_id"], *job.example_patients}),
        job.examples,
        list(genes),
    )
    return Fitted(model, job.split)


def fit_baseline(job: Job) -> Fitted:
    """PANTHER's prototypes. The other methods with no network need only the prior, which the job has."""
    if job.method != PANTHER:
        return as_fitted(job)
    training = list(job.split.side(train=True).index)
    return as_fitted(job, {"prototypes": fit_prototypes(job.bags, training, seed=job.settings.seed)})


def baseline_vectors(model: Checkpoint, bag: Bag, prior: np.ndarray) -> dict[VectorName, np.ndarray]:
    if model.method == PANTHER:
        return {("embedding", PANTHER, "deep"): mixture(bag.deep, model.weights["prototypes"])}
    by_kind = zip(("embedding", "scores"), untrained(bag, model.prior, prior, top_k=model.settings.top_k), strict=True)
    return {(kind, *name): vector for kind, vectors in by_kind for name, vector in vectors.items()}
