"""The methods that need no network. Each turns one slide's bag into vectors, or into attention."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import brentq
from scipy.special import softmax

from pyutils.gecko.concepts import Concepts, Prior, unit
from pyutils.mil.bags import Bag, Bags

# MI-Zero's headline is fixed beforehand; the other sizes are shown apart from it.
MI_ZERO_TILES = {"text": 10, "top_1": 1, "top_5": 5, "top_50": 50, "top_100": 100}
# The logit of attention for each standard deviation by which a tile stands out.
SHARPNESS = 2
PROTOTYPES, ITERATIONS, RESTARTS = 16, 50, 5
# The authors cluster up to 1.6 million tiles. This many bytes of them keep memory the same for any cohort.
SAMPLE_BYTES = 512 << 20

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


def anchored_attention(prior: np.ndarray, *, spread: int) -> np.ndarray:
    """Read off `(tiles, concepts)`, and softened until it counts as `spread` equal tiles, or as half of them all.

    GECKO's loss rewards whatever tells slides apart, such as their stain. This looks at how far a tile stands out from
    the rest of its own slide, which a shift of all its tiles does not change.
    """
    salience = (prior - prior.mean(axis=0)).max(axis=1)
    salience = salience / max(salience.std(), 1e-6)

    def to_spare(sharpness: float) -> float:
        weights = np.exp(sharpness * (salience - salience.max()))
        return float(weights.sum() ** 2 / np.square(weights).sum() - min(spread, len(prior) / 2))

    sharpness = SHARPNESS if to_spare(SHARPNESS) >= 0 else brentq(to_spare, 0, SHARPNESS, xtol=1e-3)
    return np.asarray(softmax(sharpness * salience))


def fit_prototypes(bags: Bags, slides: Sequence[str], *, seed: int) -> np.ndarray:
    """PANTHER describes a slide as a Gaussian mixture around these prototypes of the training tiles."""
    # Not at the top, because it takes a second and only this needs it.
    from sklearn.cluster import KMeans

    rng, each = np.random.default_rng([seed, 21]), SAMPLE_BYTES // bags[slides[0]].deep[0].nbytes // len(slides) + 1
    tiles = np.vstack([deep[rng.permutation(len(deep))[:each]] for deep in (bags[slide].deep for slide in slides)])
    means = KMeans(min(PROTOTYPES, len(tiles)), max_iter=ITERATIONS, n_init=RESTARTS, random_state=seed, copy_x=False)
    return np.asarray(means.fit(tiles).cluster_centers_, float)


def mixture(features: np.ndarray, prototypes: np.ndarray) -> np.ndarray:
    """PANTHER's weights, means and variances after one step of MAP-EM, from unit variances and a prior of one tile."""
    tiles = features.astype(float)
    shares = softmax(tiles @ prototypes.T - np.square(prototypes).sum(axis=1) / 2, axis=1)
    counts = shares.sum(axis=0)[:, None] + 1
    means = (shares.T @ tiles + prototypes) / counts
    variances = (shares.T @ np.square(tiles) + 1 + np.square(prototypes)) / counts - np.square(means)
    return np.concatenate([counts / counts.sum(), means, variances.clip(1e-6)], axis=None)
