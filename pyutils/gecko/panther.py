"""PANTHER: a slide as a Gaussian mixture around prototypes of the training tiles."""

from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from pyutils.mil.bags import Bags

PROTOTYPES, ITERATIONS, RESTARTS = 16, 50, 5
# The authors cluster up to 1.6 million tiles. This many bytes of them keep memory the same for any cohort.
SAMPLE_BYTES = 512 << 20


def fit_prototypes(bags: Bags, slides: Sequence[str], *, seed: int) -> np.ndarray:
    # Not at the top, because it takes a second and only this needs it.
    from sklearn.cluster import KMeans

    rng, each = np.random.default_rng([seed, 21]), SAMPLE_BYTES // bags[slides[0]].deep[0].nbytes // len(slides) + 1
    tiles = np.vstack([deep[rng.permutation(len(deep))[:each]] for deep in (bags[slide].deep for slide in slides)])
    means = KMeans(min(PROTOTYPES, len(tiles)), max_iter=ITERATIONS, n_init=RESTARTS, random_state=seed, copy_x=False)
    return np.asarray(means.fit(tiles).cluster_centers_, float)


def mixture(features: np.ndarray, prototypes: np.ndarray) -> np.ndarray:
    """Weights, means and variances after one step of MAP-EM, from unit variances and a prior of one tile."""
    tiles = features.astype(float)
    shares = softmax(tiles @ prototypes.T - np.square(prototypes).sum(axis=1) / 2, axis=1)
    counts = shares.sum(axis=0)[:, None] + 1
    means = (shares.T @ tiles + prototypes) / counts
    variances = (shares.T @ np.square(tiles) + 1 + np.square(prototypes)) / counts - np.square(means)
    return np.concatenate([counts / counts.sum(), means, variances.clip(1e-6)], axis=None)
