"""A frozen model on whole slides: embeddings, and why."""

import zlib
from collections import defaultdict

import numpy as np
import torch
from torch import nn

from pyutils.gecko.concepts import Concepts
from pyutils.gecko.models import Output
from pyutils.gecko.settings import OWN, SHUFFLED
from pyutils.mil.bags import Bag
from pyutils.tables.parquet import Row

# The fields of GECKO's `Output`, for one slide.
Fields = dict[str, np.ndarray]


def slide_output(model: nn.Module, bag: Bag, prior: np.ndarray) -> Fields:
    """For all of one slide's tiles."""
    device = next(model.parameters()).device
    with torch.inference_mode():
        output: Output = model(*(torch.tensor(part[None], device=device) for part in (bag.deep, prior)))
    return {name: value[0].numpy(force=True).copy() for name, value in vars(output).items() if value is not None}


def under_attention(attention: np.ndarray, prior: np.ndarray, *, top_k: int) -> Fields:
    """For a method that selects no tiles itself. Its concepts are on the scale of GECKO's sum over K tiles."""
    return {
        "attention": attention,
        "top": np.argsort(-attention, kind="stable")[:top_k],
        "concept": top_k * attention @ prior,
        "concept_attention": np.ones(prior.shape[1]),
    }


def concepts_alone(prior: np.ndarray, concepts: Concepts, *, top_k: int) -> Fields:
    """The concepts' own map: how like the slide's call each tile is, or nothing if it is more like another class."""
    by_class = concepts.class_means(prior)
    called = by_class.mean(axis=0).argmax()
    weights = by_class[:, called] * (by_class.argmax(axis=1) == called) + 1e-9
    return under_attention(weights / weights.sum(), prior, top_k=top_k) | {"concept": top_k * prior.mean(axis=0)}


def attended(attention: np.ndarray, features: np.ndarray, slide: str, *, seed: int) -> dict[str, np.ndarray]:
    """One slide's `(tiles, dimensions)`, averaged under its attention and under the same weights shuffled."""
    shuffled = np.random.default_rng([seed, 27, zlib.crc32(slide.encode())]).permutation(attention)
    return dict(zip((OWN, SHUFFLED), np.array([attention, shuffled], np.float32) @ features, strict=True))


def explanation(
    slide: Row, bag: Bag, output: Fields, prior: np.ndarray, concepts: Concepts, *, top_k: int
) -> dict[str, list[Row]]:
    """Rows of `attention`, `top_tiles`, `slide_concepts` and `calls`, each with the columns in `slide`.

    A tile's class comes by the rule that gives the slide's, and its concept is the strongest of that class.
    """
    attention, beta = output["attention"], output["concept_attention"]
    found: dict[str, list[Row]] = defaultdict(list)
    places = {} if bag.corners is None else {"x": bag.corners[:, 0], "y": bag.corners[:, 1]}
    found["attention"].append(slide | {"attention": attention.astype(np.float32), **places})
    strengths = beta * prior[output["top"]]
    labels = concepts.class_means(strengths).argmax(axis=1)
    strongest = np.where(concepts.class_of == labels[:, None], strengths, -np.inf).argmax(axis=1)
    for rank, (tile, concept, label) in enumerate(zip(output["top"], strongest, labels, strict=True), 1):
        place = {axis: values[tile] for axis, values in places.items()} or {"row": tile}
        row = {"rank": rank, "attention": float(attention[tile]), "concept": concepts.names[concept]}
        found["top_tiles"].append(slide | row | place | {"class": concepts.classes[label]})
    for name, label, value, weight in zip(concepts.names, concepts.class_of, output["concept"], beta, strict=True):
        row = {
            "concept": name,
            "class": concepts.classes[label],
            "value": float(value) / top_k,
            "weight": float(weight),
        }
        found["slide_concepts"].append(slide | row)
    (scores,) = concepts.zero_scores(output["concept"][None])
    call = {"call": concepts.classes[scores.argmax()], "score": scores.max(), "runner_up": np.sort(scores)[-2]}
    # Of all tiles, since the top ones make the call or are chosen for it.
    agreeing = int((concepts.class_means(beta * prior).argmax(axis=1) == scores.argmax()).sum())
    found["calls"].append(slide | call | {"tiles": len(prior), "agreeing": agreeing})
    return found
