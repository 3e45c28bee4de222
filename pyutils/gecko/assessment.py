"""Evaluate a fitted method from its vectors of the slides. No tile is read here."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from pyutils.gecko.checkpoint import Checkpoint
from pyutils.gecko.evaluation import Split, prediction_rows, probe_embeddings, zero_rows
from pyutils.gecko.fitted import Fitted, SlideVectors
from pyutils.gecko.probes import Probe, concept_accuracy
from pyutils.gecko.settings import BASELINES, FOR_BENCHMARK, MEAN, OWN, SUPERVISED, UNTRAINED
from pyutils.gecko.tables import Tables
from pyutils.pooling.patients import read_representation

# By embedding and slide.
Vectors = dict[str, dict[str, np.ndarray]]


@dataclass(frozen=True)
class Trained:
    tables: Tables
    vectors: Vectors
    checkpoint: Checkpoint | None = None


def assess(fitted: Fitted, vectors: SlideVectors, others: Sequence[Path] = ()) -> Trained:
    """The untrained baselines are joined by the mean-pooled representations of the run's `others` encoders.

    Besides the published tables there are `evidence`, for choosing the lead, and `attended`, for testing attention.
    """
    model, split = fitted.model, fitted.split
    if fitted.skipped:
        note = {"what": f"{model.method} in {split.name}", "status": "skipped", "reason": fitted.skipped}
        return Trained({"notes": [note]}, {})
    tables: Tables = defaultdict(list)
    kinds: dict[str, dict[str, Vectors]] = defaultdict(lambda: defaultdict(dict))
    for (kind, method, name), own in vectors.items():
        kinds[kind][method][name] = own
    if model.method == UNTRAINED:
        kinds["embedding"] |= _other_encoders(split, others, tables)
        if split.scheme == "evaluation":
            kinds["attended"][MEAN] = {OWN: kinds["embedding"][MEAN]["deep"]}
    probes: dict[str, Probe] = {}
    for method, embeddings in kinds["embedding"].items():
        probes |= _probe(fitted, method, embeddings, tables)
    for method, by_embedding in kinds["scores"].items():
        _score(fitted, method, by_embedding, tables)
    for method, averages in kinds["attended"].items():
        classes, settings = model.prior.concepts.classes, replace(model.settings, probe="ridge")
        for name, own in averages.items():
            tables["attended"] += probe_embeddings(
                split, method, {name: own}, classes, settings, few_shots=False
            ).predictions
    if ranges := kinds["range"].get(UNTRAINED):
        sizes, outside = np.transpose(list(ranges["concept"].values()))
        found = cautions(
            list(sizes), outside.sum() / sizes.sum(), top_k=model.settings.top_k, new=split.scheme == "applied"
        )
        tables["notes"] += [{"what": what, "status": "note", "reason": reason} for what, reason in found]
    embeddings = kinds["embedding"].get(model.method, {})
    if fitted.history:
        tables["training"] = [{"method": model.method, "split": split.name} | row for row in fitted.history]
        tables["training"][-1]["smooth_rank"] = smooth_rank(
            np.array([embeddings["deep"][own] for own in fitted.trained_on])
        )
    kept = split.scheme == "all" or (split.scheme != "applied" and model.method not in (*BASELINES, *SUPERVISED))
    return Trained(tables, embeddings, replace(model, probes=probes) if kept else None)


def _other_encoders(split: Split, others: Sequence[Path], tables: Tables) -> dict[str, Vectors]:
    found, owners = {}, split.slides["patient_id"]
    for values, about in map(read_representation, others):
        name = f"{MEAN}:{about['features']}"
        if lacking := len(set(owners) - set(values.index)):
            reason = f"{lacking} patients lack its features, so it could not be tested on the same patients"
            tables["notes"].append({"what": name, "status": "skipped", "reason": reason})
        else:
            found[name] = {"deep": dict(zip(owners.index, values.loc[owners].to_numpy(), strict=True))}
    return found


def _probe(fitted: Fitted, method: str, embeddings: Vectors, tables: Tables) -> dict[str, Probe]:
    """Returns the probes as a checkpoint has them. That of the untrained baselines holds several methods'."""
    model, split, concepts = fitted.model, fitted.split, fitted.model.prior.concepts
    prefix = "" if method == model.method else f"{method}/"
    saved = {name: model.probes[prefix + name] for name in embeddings if prefix + name in model.probes}
    probed = probe_embeddings(split, method, embeddings, concepts.classes, model.settings, saved=saved)
    tables["predictions"] += probed.predictions
    tables["evidence"] += probed.evidence
    if "concept" in embeddings and not prefix:
        scores = {slide: concepts.zero_scores(own[None])[0] for slide, own in embeddings["concept"].items()}
        _score(fitted, method, {"concept": scores}, tables)
        if len(labels := split.labels(train=False)):
            values = split.patients(embeddings["concept"], train=False).loc[labels.index].to_numpy()
            rows = concept_accuracy(values, labels, concepts, probed.probes.get("concept"))
            tables["concept_accuracy"] += [{"method": method, "fold": split.fold} | row for row in rows]
    return {prefix + name: probe for name, probe in probed.probes.items()}


def _score(fitted: Fitted, method: str, by_embedding: Vectors, tables: Tables) -> None:
    """Class scores that come with no probe: from the concepts, or from a network that learned the labels."""
    split, classes, known = fitted.split, fitted.model.prior.concepts.classes, fitted.split.labels(train=True)
    for embedding, scores in by_embedding.items():
        learned = {"shots": None, "fewest_labels": known.value_counts().min() if len(known) else None}
        rows = zero_rows(split, method, embedding, scores)
        tables["predictions"] += [row | learned for row in rows] if method in SUPERVISED else rows
        tables["scores"] += [] if embedding.startswith("top_") else class_score_rows(split, method, classes, scores)
        if method in SUPERVISED and split.scheme == "evaluation":
            aside = known.drop(split.slides.loc[fitted.trained_on, "patient_id"].unique())
            cell = {"method": method, "embedding": embedding, "fold": split.fold}
            tables["evidence"] += prediction_rows(
                cell, aside, split.patients(scores, train=True).loc[aside.index].to_numpy()
            )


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


def checkpoint_name(fitted: Fitted) -> str:
    return f"{fitted.model.method}{'' if fitted.split.scheme == 'all' else f'-{fitted.split.name}'}.safetensors"


def fold_rows(fitted: Fitted, trained: Trained) -> Iterator[tuple[dict[str, Any], list[dict[str, Any]]]]:
    """For a model of one of the benchmark's folds: what each of its embeddings is, and its row for every patient."""
    model, split = fitted.model, fitted.split
    about = {"pooling": "gecko", "recipe": model.recipes[1], "with_genes": model.method != "gecko"}
    for embedding, own in trained.vectors.items() if split.for_benchmark and model.method in FOR_BENCHMARK else ():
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
        yield "small slides", f"{small} have fewer than K = {top_k} tiles, so GECKO counts all of their tiles alike"
    if new:
        yield "the concept prior", f"{outside:.1%} of its values lie outside the range of the training slides"
