"""What one slide's attention shows: its map, top tiles, concepts and call."""

from dataclasses import dataclass, replace

import numpy as np

from pyutils.gecko.checkpoint import Checkpoint
from pyutils.gecko.concepts import Concepts
from pyutils.gecko.tables import Attention, Call, Maps, SlideConcept, TopTile


@dataclass(frozen=True)
class Attended:
    """One slide under one method's attention."""

    attention: np.ndarray  # (tiles,)
    top: np.ndarray  # up to K tiles, by falling attention
    concept: np.ndarray  # (concepts,), on the scale of GECKO's sum over K tiles
    weights: np.ndarray  # (concepts,)


def under_attention(attention: np.ndarray, prior: np.ndarray, *, top_k: int) -> Attended:
    """For a method that selects no tiles itself."""
    top = np.argsort(-attention, kind="stable")[:top_k]
    return Attended(attention, top, top_k * attention @ prior, np.ones(prior.shape[1]))


def concepts_alone(prior: np.ndarray, concepts: Concepts, *, top_k: int) -> Attended:
    """The concepts' own map: how like the slide's call each tile is, or nothing if it is more like another class."""
    by_class = concepts.class_means(prior)
    called = by_class.mean(axis=0).argmax()
    weights = by_class[:, called] * (by_class.argmax(axis=1) == called) + 1e-9
    return replace(under_attention(weights / weights.sum(), prior, top_k=top_k), concept=top_k * prior.mean(axis=0))


def slide_maps(
    attended: Attended, prior: np.ndarray, corners: np.ndarray | None, model: Checkpoint, *, slide: str, patient: str
) -> Maps:
    """A tile's class comes by the rule that gives the slide's, and its concept is the strongest of that class."""
    method, concepts, top_k = model.method, model.prior.concepts, model.settings.top_k
    names, classes, strengths = concepts.names, concepts.classes, attended.weights * prior
    x, y = (None, None) if corners is None else corners.T
    maps = Maps([Attention(slide, x, y, attended.attention.astype(np.float32), method)])
    class_of_tile = concepts.class_means(strengths).argmax(axis=1)
    for rank, tile in enumerate(attended.top, 1):
        label, weight = class_of_tile[tile], float(attended.attention[tile])
        strongest = np.where(concepts.class_of == label, strengths[tile], -np.inf).argmax()
        left, top, row = (None, None, tile) if corners is None else (*corners[tile], None)
        maps.top_tiles.append(TopTile(slide, rank, left, top, row, weight, names[strongest], classes[label], method))
    maps.slide_concepts = [
        SlideConcept(slide, patient, name, classes[label], float(value) / top_k, float(weight), method)
        for name, label, value, weight in zip(names, concepts.class_of, attended.concept, attended.weights, strict=True)
    ]
    scores = concepts.zero_scores(attended.concept[None])[0]
    called, runner_up = scores.argmax(), np.sort(scores)[-2]
    # Of all tiles, since the top ones make the call or are chosen for it.
    agreeing = int((class_of_tile == called).sum())
    maps.calls = [Call(slide, patient, classes[called], scores[called], runner_up, len(prior), agreeing, method)]
    return maps
