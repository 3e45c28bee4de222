"""Tissue types that the user names: a logistic regression on their examples, and on nothing else."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

FOLDS, MOST_EXAMPLES = 5, 1000
# On features that are scaled to a mean length of 1. Examples are few and clean, so the penalty is light.
INVERSE_PENALTY = 100


@dataclass(frozen=True)
class NamedTypes:
    names: list[str]
    weights: np.ndarray  # (dimensions, types)
    intercepts: np.ndarray  # (types,)
    named: ClassVar[bool] = True

    def assign(self, features: np.ndarray) -> np.ndarray:
        """The type of each of `(tiles, dimensions)`."""
        return np.asarray((features @ self.weights + self.intercepts).argmax(axis=1))


def teach_types(names: list[str], features: np.ndarray, types: np.ndarray) -> NamedTypes:
    """`types` are positions in `names`. Each type counts the same, however many examples it has."""
    # It takes a second to import, and typing tiles does not need it.
    from sklearn.linear_model import LogisticRegression

    centred = features - (mean := features.mean(axis=0, dtype=float))
    scale, present = np.sqrt(np.square(centred).sum(axis=1).mean()) or 1, np.unique(types)
    weights, intercepts = np.zeros((len(mean), len(names))), np.full(len(names), -np.inf)
    intercepts[present] = 0
    if len(present) > 1:
        model = LogisticRegression(C=INVERSE_PENALTY, class_weight="balanced", max_iter=1000).fit(
            centred / scale, types
        )
        # Of two classes, only the second has weights.
        fitted = present[-len(model.coef_) :]
        weights[:, fitted], intercepts[fitted] = model.coef_.T / scale, model.intercept_
    return NamedTypes(names, weights.astype(np.float32), intercepts - mean @ weights)


def kept_examples(types: np.ndarray, *, seed: int) -> np.ndarray:
    """The positions of at most `MOST_EXAMPLES` of each type: type by type, and in random order within each."""
    rng = np.random.default_rng([seed, 31])
    return np.concatenate([rng.permutation(np.flatnonzero(types == kind))[:MOST_EXAMPLES] for kind in np.unique(types)])


def recognised_examples(names: list[str], features: np.ndarray, types: np.ndarray) -> np.ndarray:
    """Whether each example gets its own type when it is left out, with every fifth after it."""
    folds, recognised = np.arange(len(types)) % FOLDS, np.zeros(len(types), bool)
    for test in (folds == fold for fold in np.unique(folds)):
        recognised[test] = teach_types(names, features[~test], types[~test]).assign(features[test]) == types[test]
    return recognised
