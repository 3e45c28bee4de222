"""Attention that is read off the concepts, with no training.

GECKO's loss rewards whatever tells slides apart, which may be their stain or their mix of other tissues. This looks at
how far a tile stands out from the rest of its own slide, which a shift of all its tiles does not change.
"""

import numpy as np
from scipy.optimize import brentq
from scipy.special import softmax

# The logit of attention for each standard deviation by which a tile stands out.
SHARPNESS = 2


def anchored_attention(prior: np.ndarray, *, spread: int) -> np.ndarray:
    """From `(tiles, concepts)`. It is softened until it counts as `spread` equal tiles, or as half of them all."""
    salience = (prior - prior.mean(axis=0)).max(axis=1)
    salience = salience / max(salience.std(), 1e-6)

    def to_spare(sharpness: float) -> float:
        weights = np.exp(sharpness * (salience - salience.max()))
        return float(weights.sum() ** 2 / np.square(weights).sum() - min(spread, len(prior) / 2))

    sharpness = SHARPNESS if to_spare(SHARPNESS) >= 0 else brentq(to_spare, 0, SHARPNESS, xtol=1e-3)
    return np.asarray(softmax(sharpness * salience))
