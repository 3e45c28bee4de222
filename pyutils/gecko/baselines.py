"""The baselines that need no training. Each turns one slide's bag into vectors."""

import numpy as np
from scipy.special import softmax

from pyutils.gecko.concepts import Concepts, Prior, unit
from pyutils.mil.bags import Bag

# MI-Zero's headline is fixed beforehand; the other sizes are shown apart from it.
MI_ZERO_TILES = {"text": 10, "top_1": 1, "top_5": 5, "top_50": 50, "top_100": 100}

# By method and embedding.
Vectors = dict[tuple[str, str], np.ndarray]


def untrained(bag: Bag, prior: Prior, scaled: np.ndarray, *, top_k: int) -> tuple[Vectors, Vectors]:
    """Embeddings to probe, and class scores that need no probe. `scaled` is what the prior gives its tiles.

    Embeddings of the prior are multiplied by K, as GECKO's sum is.
    """
    concepts = prior.concepts
    pooled = {("mean_prior", "concept"): scaled.mean(axis=0), ("top_k_prior", "concept"): highest(scaled, top_k)}
    scores = {name: concepts.zero_scores(values[None])[0] for name, values in pooled.items()}
    if concepts.has_text.any():
        cosines = concepts.joint(bag.concept) @ concepts.caption_vectors.T
        scores |= {
            ("mi_zero", name): softmax(concepts.logit_scale * highest(cosines, j)) for name, j in MI_ZERO_TILES.items()
        }
    if concepts.has_text.all():
        scores["conceppath_zero", "text"] = conceppath_zero(concepts.joint(bag.concept), concepts)
    if concepts.examples.size and len(set(concepts.class_of[concepts.example_of])) == len(concepts.classes):
        scores["nearest_example", "examples"] = nearest_example(bag.concept, prior)
    embeddings = {name: top_k * values for name, values in pooled.items()}
    return embeddings | {("mean", "deep"): bag.deep.mean(axis=0, dtype=float)}, scores


def highest(values: np.ndarray, count: int) -> np.ndarray:
    """The mean of each column's largest `count`."""
    return np.asarray(np.sort(values, axis=0)[-count:].mean(axis=0, dtype=float))


def conceppath_zero(joint: np.ndarray, concepts: Concepts) -> np.ndarray:
    attention = softmax(concepts.logit_scale * joint.astype(float) @ concepts.text_vectors.T, axis=1)
    # Only its direction matters, and at a logit scale of 100 a concept's attention can be far below 1e-12.
    by_concept = unit((attention / attention.max(axis=0)).T @ joint)
    return np.asarray(
        softmax(concepts.logit_scale * np.vecdot(unit(concepts.class_means(by_concept.T).T), concepts.class_vectors))
    )


def nearest_example(features: np.ndarray, prior: Prior) -> np.ndarray:
    """From the mean, over tiles, of the cosine to each class's nearest example."""
    concepts = prior.concepts
    cosines = unit(features - prior.centre) @ unit(concepts.examples - prior.centre).T
    classes = concepts.class_of[concepts.example_of]
    return np.asarray(softmax([cosines[:, classes == at].max(axis=1).mean(dtype=float) for at in np.unique(classes)]))
