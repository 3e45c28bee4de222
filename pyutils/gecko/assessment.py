"""Evaluate a fitted method from its vectors of the slides. No tile is read here."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from pyutils.gecko.checkpoint import Checkpoint, save_checkpoint
from pyutils.gecko.evaluation import Split, fit_probes, probe_rows, zero_rows
from pyutils.gecko.fitted import Fitted, SlideVectors
from pyutils.gecko.probes import Probe, concept_accuracy
from pyutils.gecko.settings import BASELINES, SUPERVISED, UNTRAINED
from pyutils.pooling.patients import read_representation

Tables = dict[str, list[dict[str, Any]]]
# By embedding and slide.
Vectors = dict[str, dict[str, np.ndarray]]


@dataclass(frozen=True)
class Trained:
    tables: Tables
    vectors: Vectors
    checkpoint: Checkpoint | None = None


def assess(fitted: Fitted, vectors: SlideVectors, others: Sequence[Path] = ()) -> Trained:
    """The untrained baselines are joined by the mean-pooled representations of the run's `others` encoders."""
    model, split = fitted.model, fitted.split
    if fitted.skipped:
        note = {"what": f"{model.method} in {split.name}", "status": "skipped", "reason": fitted.skipped}
        return Trained({"notes": [note]}, {})
    if model.method in BASELINES:
        return Trained(_baselines(fitted, vectors, others if model.method == UNTRAINED else ()), {})
    if model.method in SUPERVISED:
        (((_, _, embedding), scores),) = vectors.items()
        learned = {"shots": None, "fewest_labels": split.labels(train=True).value_counts().min()}
        return Trained(
            {"predictions": [row | learned for row in zero_rows(split, model.method, embedding, scores)]}, {}
        )

    tables: Tables = defaultdict(list)
    applied = split.scheme == "applied"
    embeddings = {name: own for (kind, _, name), own in vectors.items() if kind == "embedding"}
    if fitted.explains:
        ranges = vectors["range", model.method, "concept"]
        sizes, outside = np.transpose([ranges[slide] for slide in split.slides.index])
        fewest = model.settings.top_k if model.method == "gecko" else 0
        found = cautions(list(sizes), outside.sum() / sizes.sum(), top_k=fewest, new=applied)
        tables["notes"] += [{"what": what, "status": "note", "reason": reason} for what, reason in found]
    if applied:
        _evaluate(fitted, embeddings, model.probes, tables)
        return Trained(tables, embeddings)

    if fitted.history:
        tables["training"] = [{"method": model.method, "split": split.name} | row for row in fitted.history]
        deep = np.array([embeddings["deep"][slide] for slide in fitted.trained_on])
        tables["training"][-1]["smooth_rank"] = smooth_rank(deep)
    train = {name: split.patients(own, train=True) for name, own in embeddings.items()}
    probes = fit_probes(train, split.labels(train=True), model.prior.concepts.classes, model.settings)
    _evaluate(fitted, embeddings, probes, tables)
    return Trained(tables, embeddings, replace(model, probes=probes))


def _baselines(fitted: Fitted, vectors: SlideVectors, others: Sequence[Path]) -> Tables:
    split, settings, classes = fitted.split, fitted.model.settings, fitted.model.prior.concepts.classes
    tables: Tables = defaultdict(list)
    vectors, owners = dict(vectors), split.slides["patient_id"]
    for values, about in map(read_representation, others):
        name = f"mean:{about['features']}"
        if lacking := len(set(owners) - set(values.index)):
            reason = f"{lacking} patients lack its features, so it could not be tested on the same patients"
            tables["notes"].append({"what": name, "status": "skipped", "reason": reason})
        else:
            vectors["embedding", name, "deep"] = dict(zip(owners.index, values.loc[owners].to_numpy(), strict=True))
    for (kind, method, embedding), own in vectors.items():
        if kind == "embedding":
            tables["predictions"] += probe_rows(split, method, {embedding: own}, classes, settings)
        else:
            tables["predictions"] += zero_rows(split, method, embedding, own)
            tables["scores"] += [] if embedding.startswith("top_") else class_score_rows(split, method, classes, own)
    return tables


def _evaluate(fitted: Fitted, vectors: Vectors, probes: dict[str, Probe], tables: Tables) -> None:
    split, method, concepts = fitted.split, fitted.model.method, fitted.model.prior.concepts
    tables["predictions"] += probe_rows(split, method, vectors, concepts.classes, fitted.model.settings, full=probes)
    if "concept" not in vectors:
        return
    scores = {slide: concepts.zero_scores(own[None])[0] for slide, own in vectors["concept"].items()}
    tables["predictions"] += zero_rows(split, method, "concept", scores)
    tables["scores"] += class_score_rows(split, method, concepts.classes, scores)
    if len(labels := split.labels(train=False)):
        values = split.patients(vectors["concept"], train=False).loc[labels.index].to_numpy()
        rows = concept_accuracy(values, labels, concepts, probes.get("concept"))
        tables["concept_accuracy"] += [{"method": method, "fold": split.fold} | row for row in rows]


def class_score_rows(
    split: Split, method: str, classes: Sequence[str], scores: Mapping[str, np.ndarray]
) -> list[dict[str, Any]]:
    """Every patient's class scores, from the model that is kept and from no other."""
    if split.scheme not in ("all", "applied"):
        return []
    return [
        {"method": method, "patient_id": patient, "class": label, "score": score}
        for patient, own in split.patients(scores).iterrows()
        for label, score in zip(classes, own, strict=True)
    ]


def write_checkpoint(fitted: Fitted, trained: Trained, folder: Path) -> None:
    """Only a method that was trained in this run has one."""
    method, split = fitted.model.method, fitted.split
    if trained.checkpoint:
        name = method if split.scheme == "all" else f"{method}-{split.name}"
        save_checkpoint(trained.checkpoint, folder / f"{name}.safetensors")


def fold_rows(fitted: Fitted, trained: Trained) -> Iterator[tuple[dict[str, Any], list[dict[str, Any]]]]:
    """For a model of one of the benchmark's folds: what each of its embeddings is, and its row for every patient."""
    model, split = fitted.model, fitted.split
    about = {"pooling": "gecko", "recipe": model.recipes[1], "with_genes": model.method != "gecko"}
    for embedding, own in trained.vectors.items() if split.scheme == "benchmark" else ():
        name = f"{model.encoders[1]}@{model.method}{'_concepts' if embedding == 'concept' else ''}"
        rows = [
            {"patient_id": patient, "fold": split.fold, "embedding": row.to_numpy()}
            for patient, row in split.patients(own).iterrows()
        ]
        yield about | {"features": name}, rows


def smooth_rank(embeddings: np.ndarray) -> float:
    """How many directions `(slides, width)` really uses: the exponential of its singular values' entropy."""
    singular = np.linalg.svd(embeddings, compute_uv=False)
    shares = singular / singular.sum() + 1e-7
    return float(np.exp(-(shares * np.log(shares)).sum()))


def cautions(sizes: list[int], outside: float, *, top_k: int, new: bool) -> Iterator[tuple[str, str]]:
    if small := sum(size < top_k for size in sizes):
        yield "small slides", f"{small} have fewer than K = {top_k} tiles, so all of their tiles count alike"
    if new:
        yield "the concept prior", f"{outside:.1%} of its values lie outside the range of the training slides"
