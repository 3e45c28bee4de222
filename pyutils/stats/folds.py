"""Cross-validation folds."""

from collections.abc import Iterable, Sequence

import numpy as np


def patient_folds(
    patients: Iterable[str], *, folds: int, seed: int, draw: int = 0, together: Iterable[Sequence[str]] = ()
) -> dict[str, int]:
    """Deal patients into folds of equal size, give or take one. Only the set of ids, the seed and the `draw` matter.

    Patients who are linked by the pairs in `together` then move to the fold of the first of them.
    """
    ordered = sorted(set(patients))
    dealt = np.random.default_rng([seed, 0, draw]).permutation(len(ordered)) % folds
    place, first = {patient: at for at, patient in enumerate(ordered)}, np.arange(len(ordered))
    for pair in (pair for pair in together if all(patient in place for patient in pair)):
        linked = first[[place[patient] for patient in pair]]
        first[np.isin(first, linked)] = linked.min()
    return dict(zip(ordered, dealt[first].tolist(), strict=True))


def group_folds(groups: np.ndarray, *, folds: int, seed: int, draw: int = 0) -> np.ndarray:
    """A fold for each of `(patients,)` that keeps groups whole: in a seeded order, each joins the smallest fold."""
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    fold_of, filled = np.empty(len(sizes), int), np.zeros(folds, int)
    for index in np.random.default_rng([seed, 4, draw]).permutation(len(sizes)):
        fold_of[index] = filled.argmin()
        filled[fold_of[index]] += sizes[index]
    return fold_of[group]
