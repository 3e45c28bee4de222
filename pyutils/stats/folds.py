"""Cross-validation folds."""

from collections.abc import Iterable

import numpy as np


def patient_folds(patients: Iterable[str], *, folds: int, seed: int) -> dict[str, int]:
    """Deal patients into folds of equal size, give or take one. Only the set of ids and the seed matter."""
    ordered = sorted(set(patients))
    dealt = np.random.default_rng([seed, 0]).permutation(len(ordered)) % folds
    return dict(zip(ordered, dealt.tolist(), strict=True))
