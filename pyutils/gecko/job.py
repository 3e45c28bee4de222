"""What one task of the GECKO branch is given, and the methods that it can run without torch."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pyutils.gecko.bags import Bags
from pyutils.gecko.baselines import untrained
from pyutils.gecko.checkpoint import Checkpoint, load_checkpoint
from pyutils.gecko.concepts import CONCEPTS, Prior, fit_prior, stored_concepts
from pyutils.gecko.evaluation import Split, probe_rows, read_split, zero_rows
from pyutils.gecko.panther import fit_prototypes, mixture
from pyutils.gecko.settings import Settings
from pyutils.pooling.patients import check_same_recipe, read_representation, shared_recipe
from pyutils.tables.gecko import read_arrays
from pyutils.tables.results import REPRESENTATION

Tables = dict[str, list[dict[str, Any]]]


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
    method: str, split_file: Path, source: Path, features: Path, settings: Settings
) -> tuple[Job, Checkpoint | None]:
    """`source` is the concepts, or for a second cohort a checkpoint. `features` has `concept/` and maybe `deep/`."""
    split = read_split(split_file)
    folders = [features / name if (features / name).exists() else features / "concept" for name in ("concept", "deep")]
    concept, deep = ({slide: folder / f"{slide}.parquet" for slide in split.slides.index} for folder in folders)
    bags, recipes = Bags(deep, concept), [shared_recipe(concept), shared_recipe(deep)]
    if split.scheme == "applied":
        saved = load_checkpoint(source)
        for name, before, now in zip(saved.encoders, saved.recipes, recipes, strict=True):
            check_same_recipe(name, before, now)
        return Job(method, split, bags, saved.prior, saved.settings, saved.encoders, recipes, [], saved.examples), saved
    arrays, about = read_arrays(source, CONCEPTS)
    train = list(split.side(train=True).index)
    prior = fit_prior(
        stored_concepts(arrays, about), train, lambda slide: bags[slide].concept, quantile=settings.quantile
    )
    return Job(
        method, split, bags, prior, settings, about["encoders"], recipes, about["patients"], about["examples"]
    ), None


def run_untrained(job: Job, others: Sequence[Path] = ()) -> Tables:
    """Every baseline that needs no fitting, and the mean-pooled representations of the run's `others` encoders."""
    embeddings: dict[tuple[str, str], dict[str, np.ndarray]] = defaultdict(dict)
    scores: dict[tuple[str, str], dict[str, np.ndarray]] = defaultdict(dict)
    for slide in job.split.slides.index:
        for table, found in zip(
            (embeddings, scores), untrained(job.bags[slide], job.prior, top_k=job.settings.top_k), strict=True
        ):
            for key, vector in found.items():
                table[key][slide] = vector
    tables: Tables = defaultdict(list)
    owners = job.split.slides["patient_id"]
    for values, about in map(read_representation, others):
        name = f"mean:{about['features']}"
        if lacking := len(set(owners) - set(values.index)):
            reason = f"{lacking} patients lack its features, so it could not be tested on the same patients"
            tables["notes"].append({"what": name, "status": "skipped", "reason": reason})
        else:
            embeddings[name, "deep"] = dict(zip(owners.index, values.loc[owners].to_numpy(), strict=True))
    for (method, embedding), vectors in embeddings.items():
        tables["predictions"] += probe_rows(
            job.split, method, {embedding: vectors}, job.prior.concepts.classes, job.settings
        )
    for (method, embedding), own in scores.items():
        tables["predictions"] += zero_rows(job.split, method, embedding, own)
        tables["scores"] += [] if embedding.startswith("top_") else score_rows(job, method, own)
    return tables


def run_panther(job: Job) -> Tables:
    prototypes = fit_prototypes(job.bags, list(job.split.side(train=True).index), seed=job.settings.seed)
    vectors = {slide: mixture(job.bags[slide].deep, prototypes) for slide in job.split.slides.index}
    return {
        "predictions": list(
            probe_rows(job.split, "panther", {"deep": vectors}, job.prior.concepts.classes, job.settings)
        )
    }


def write_representations(job: Job, vectors: Mapping[str, Mapping[str, np.ndarray]], folder: Path) -> None:
    """Every patient, as the model of one of the benchmark's folds sees them."""
    for embedding, own in vectors.items():
        name = f"{job.encoders[1]}@{job.method}{'_concepts' if embedding == 'concept' else ''}"
        about = {"features": name, "pooling": "gecko", "recipe": job.recipes[1], "with_genes": job.method != "gecko"}
        rows = [
            {"patient_id": p, "fold": job.split.fold, "embedding": row.to_numpy()}
            for p, row in job.split.patients(own).iterrows()
        ]
        REPRESENTATION.write(folder / f"{embedding}.parquet", rows, about)


def score_rows(job: Job, method: str, scores: Mapping[str, np.ndarray]) -> list[dict[str, Any]]:
    """Every patient's class scores, from the model that is kept and from no other."""
    if job.split.scheme not in ("all", "applied"):
        return []
    return [
        {"method": method, "patient_id": patient, "class": label, "score": score}
        for patient, own in job.split.patients(scores).iterrows()
        for label, score in zip(job.prior.concepts.classes, own, strict=True)
    ]
