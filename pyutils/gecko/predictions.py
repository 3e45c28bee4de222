"""From a fitted method's vectors of the slides to its held-out predictions. No tile is read here."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from pyutils.gecko.checkpoint import Checkpoint, Probe
from pyutils.gecko.fitted import Fitted, SlideVectors
from pyutils.gecko.metrics import Predictions
from pyutils.gecko.probes import concept_accuracy, draws, logistic_probe, ridge_probe
from pyutils.gecko.settings import MEAN, OWN, SUPERVISED, UNTRAINED, Settings
from pyutils.gecko.splits import Split
from pyutils.gecko.tables import Cell, ClassScore, GeckoTables, Note
from pyutils.pooling.patients import read_representation
from pyutils.stats.ridge import Scaling

# By embedding and slide.
Vectors = dict[str, dict[str, np.ndarray]]


@dataclass
class Predicted:
    """What the fitted methods add up to."""

    tested: list[Predictions] = field(default_factory=list)
    evidence: list[Predictions] = field(default_factory=list)  # of training patients, for choosing the lead
    attended: list[Predictions] = field(default_factory=list)  # from the averages that test attention
    tables: GeckoTables = field(default_factory=GeckoTables)


def predict(fitted: Fitted, vectors: SlideVectors, into: Predicted, others: Sequence[Path] = ()) -> Checkpoint:
    """Add its predictions and rows, and return its model with the probes of all labels.

    The untrained baselines are joined by the mean-pooled representations of the run's `others` encoders.
    """
    model, split, history, tables = fitted.model, fitted.split, fitted.history, into.tables
    if history.skipped:
        tables.notes.append(Note(f"{model.method} in {split.name}", "skipped", history.skipped))
        return model
    kinds: dict[str, dict[str, Vectors]] = defaultdict(lambda: defaultdict(dict))
    for (kind, method, name), by_slide in vectors.items():
        kinds[kind][method][name] = by_slide
    if model.method == UNTRAINED:
        kinds["embedding"] |= _other_encoders(split, others, tables.notes)
        if split.scheme == "evaluation":
            kinds["attended"][MEAN] = {OWN: kinds["embedding"][MEAN]["deep"]}
        if split.is_whole:
            tables.notes += _cautions(fitted, kinds["range"][UNTRAINED]["concept"])
    probes: dict[str, Probe] = {}
    for method, embeddings in kinds["embedding"].items():
        probes |= _probe(fitted, method, embeddings, into)
    for method, by_embedding in kinds["scores"].items():
        for embedding, scores in by_embedding.items():
            _without_probe(fitted, method, embedding, scores, into)
    classes, ridge = model.prior.concepts.classes, replace(model.settings, probe="ridge")
    for method, averages in kinds["attended"].items():
        for name, by_slide in averages.items():
            into.attended += probe_embeddings(split, method, {name: by_slide}, classes, ridge, few_shots=False).tested
    if history.epochs:
        deep = np.array([kinds["embedding"][model.method]["deep"][slide] for slide in history.slides])
        tables.training += [*history.epochs[:-1], replace(history.epochs[-1], smooth_rank=smooth_rank(deep))]
    return replace(model, probes=probes)


def _other_encoders(split: Split, others: Sequence[Path], notes: list[Note]) -> dict[str, Vectors]:
    embeddings, patient_of = {}, split.slides["patient_id"]
    for values, stamp in map(read_representation, others):
        name = f"{MEAN}:{stamp['features']}"
        if lacking := len(set(patient_of) - set(values.index)):
            reason = f"{lacking} patients lack its features, so it could not be tested on the same patients"
            notes.append(Note(name, "skipped", reason))
        else:
            embeddings[name] = {"deep": dict(zip(patient_of.index, values.loc[patient_of].to_numpy(), strict=True))}
    return embeddings


def _cautions(fitted: Fitted, ranges: Mapping[str, np.ndarray]) -> Iterator[Note]:
    """`ranges` has each slide's number of tiles, and how many of them lie outside the prior's range."""
    (sizes, outside), top_k = np.transpose(list(ranges.values())), fitted.model.settings.top_k
    if small := (sizes < top_k).sum():
        reason = f"{small} have fewer than K = {top_k} tiles, so GECKO counts all of their tiles alike"
        yield Note("small slides", "note", reason)
    if fitted.split.scheme == "applied":
        reason = f"{outside.sum() / sizes.sum():.1%} of its values lie outside the range of the training slides"
        yield Note("the concept prior", "note", reason)


def _probe(fitted: Fitted, method: str, embeddings: Vectors, into: Predicted) -> dict[str, Probe]:
    """Returns the probes as a checkpoint has them. That of the untrained baselines holds several methods'."""
    model, split, concepts = fitted.model, fitted.split, fitted.model.prior.concepts
    prefix = "" if method == model.method else f"{method}/"
    saved = {name: model.probes[prefix + name] for name in embeddings if prefix + name in model.probes}
    probed = probe_embeddings(split, method, embeddings, concepts.classes, model.settings, saved=saved)
    into.tested += probed.tested
    into.evidence += probed.evidence
    if "concept" in embeddings and not prefix:
        scores = {slide: concepts.zero_scores(vector[None])[0] for slide, vector in embeddings["concept"].items()}
        _without_probe(fitted, method, "concept", scores, into)
        if len(labels := split.labels(train=False)):
            values, probe = split.means(embeddings["concept"], labels, train=False), probed.probes.get("concept")
            rows = concept_accuracy(values, labels, concepts, probe, method=method, fold=split.fold)
            into.tables.concept_accuracy += rows
    return {prefix + name: probe for name, probe in probed.probes.items()}


def _without_probe(
    fitted: Fitted, method: str, embedding: str, scores: Mapping[str, np.ndarray], into: Predicted
) -> None:
    """Class scores by slide: from the concepts, or from a network that learned the labels."""
    split, supervised = fitted.split, method in SUPERVISED
    cell, known = Cell(method, embedding, None if supervised else 0), split.labels(train=True)
    if len(labels := split.labels(train=False)):
        values, fewest = split.means(scores, labels, train=False), _fewest(known) if supervised else 0
        into.tested.append(Predictions(cell, split.fold, labels, values, fewest_labels=fewest))
    if supervised and split.scheme == "evaluation":
        aside = known.drop(split.slides.loc[fitted.history.slides, "patient_id"].unique())
        if len(aside):
            into.evidence.append(Predictions(cell, split.fold, aside, split.means(scores, aside, train=True)))
    # Every patient's are from the model that is kept, and from no other.
    if split.is_whole and not embedding.startswith("top_"):
        into.tables.scores += [
            ClassScore(method, patient, name, score)
            for patient, row in split.patients(scores).iterrows()
            for name, score in zip(fitted.model.prior.concepts.classes, row, strict=True)
        ]


@dataclass
class Probed:
    """What one method's embeddings learn from the labels of a split."""

    probes: dict[str, Probe] = field(default_factory=dict)  # with all labels, by embedding
    tested: list[Predictions] = field(default_factory=list)
    evidence: list[Predictions] = field(default_factory=list)  # each training patient is left out in turn


def probe_embeddings(
    split: Split,
    method: str,
    vectors: Vectors,
    classes: Sequence[str],
    settings: Settings,
    *,
    saved: Mapping[str, Probe] | None = None,
    few_shots: bool = True,
) -> Probed:
    """A second cohort has no training side.

    Its shots are drawn from its own patients and tested on the rest, and its all-label probes are the `saved` ones.
    """
    applied = split.scheme == "applied"
    labels, known = split.labels(train=False), split.labels(train=not applied)
    if known.nunique() < 2:
        return Probed()
    train = {name: split.means(by_slide, known, train=not applied) for name, by_slide in vectors.items()}
    scalings = {name: Scaling(values) for name, values in train.items()}

    def fit(name: str, drawn: pd.Series) -> Probe:
        values = train[name][known.index.get_indexer(drawn.index)]
        if settings.probe == "paper":
            return logistic_probe(values, drawn, classes, standardise=settings.standardise)
        return ridge_probe(values, drawn, classes, scalings[name])[0]

    def with_ensemble(
        scores: dict[str, np.ndarray], labels: pd.Series, fewest: int | None, shots: int | None = None, repeat: int = 0
    ) -> Iterator[Predictions]:
        ensemble = {"ensemble": np.mean(list(scores.values()), axis=0)} if len(scores) > 1 else {}
        for name, values in (scores | ensemble).items():
            yield Predictions(Cell(method, name, shots), split.fold, labels, values, repeat, fewest)

    probed, left_out = Probed(dict(saved or {}) if applied else {}), {}
    for name in () if applied else train:
        ridge, left_out[name] = ridge_probe(train[name], known, classes, scalings[name])
        probed.probes[name] = fit(name, known) if settings.probe == "paper" else ridge
    if labels.empty:
        return probed
    probed.evidence += with_ensemble(left_out, known, None)
    test = {name: split.means(by_slide, labels, train=False) for name, by_slide in vectors.items()}
    scores = {name: probe(test[name]) for name, probe in probed.probes.items()}
    probed.tested += with_ensemble(scores, labels, None if applied else _fewest(known))
    for shots, repeat, drawn in draws(known, seed=settings.seed) if few_shots else ():
        if (kept := ~(applied & labels.index.isin(drawn.index))).any():
            scores = {name: fit(name, drawn)(values[kept]) for name, values in test.items()}
            probed.tested += with_ensemble(scores, labels[kept], _fewest(drawn), shots, repeat)
    return probed


def _fewest(labels: pd.Series) -> int | None:
    return int(labels.value_counts().min()) if len(labels) else None


def smooth_rank(embeddings: np.ndarray) -> float:
    """How many directions `(slides, width)` really uses: the exponential of its singular values' entropy."""
    singular = np.linalg.svd(embeddings, compute_uv=False)
    shares = singular / singular.sum() + 1e-7
    return float(np.exp(-(shares * np.log(shares)).sum()))
