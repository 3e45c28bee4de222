"""Slides of different patients whose embeddings are the same, or so alike that one may be a rescan of the other."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from pyutils.task.errors import Messages, abridged, examples

# A pair is suspect if its distance is under this share of the distance from either to any third patient's slide,
NEAREST = 0.5
# and under this share of the usual distance from a slide to the nearest of another patient.
USUAL = 0.5
# With fewer patients, chance brings two of them that close too often.
FEWEST_PATIENTS = 10
BLOCK = 512


class Duplicate(NamedTuple):
    first: str
    second: str
    identical: bool


def find_duplicates(means: Mapping[str, np.ndarray], patient_of: Mapping[str, str]) -> list[Duplicate]:
    """From each slide's mean embedding. A slide is in at most one pair that is not identical."""
    first_with: dict[bytes, str] = {}
    pairs = []
    for slide in sorted(means):
        first = first_with.setdefault(means[slide].tobytes(), slide)
        if patient_of[first] != patient_of[slide]:
            pairs.append(Duplicate(first, slide, identical=True))
    slides = sorted(first_with.values())
    patients = np.unique([patient_of[slide] for slide in slides], return_inverse=True)[1]
    if len(set(patients)) < FEWEST_PATIENTS:
        return pairs
    nearest, distance, next_distance = _neighbours(np.array([means[slide] for slide in slides]), patients)
    close = (distance < NEAREST * next_distance) & (distance < USUAL * np.median(distance))
    return pairs + [
        Duplicate(slides[at], slides[other], identical=False)
        for at, other in enumerate(nearest)
        if at < other and nearest[other] == at and close[at] and close[other]
    ]


def _neighbours(values: np.ndarray, patients: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each slide: the nearest of another patient, its distance, and the distance to a third patient's nearest."""
    values = values - values.mean(axis=0)
    lengths, blocks = np.square(values).sum(axis=1), []
    for start in range(0, len(values), BLOCK):
        rows = slice(start, start + BLOCK)
        distances = np.sqrt((lengths[rows, None] + lengths - 2 * values[rows] @ values.T).clip(0))
        distances[patients[rows, None] == patients] = np.inf
        nearest, distance = distances.argmin(axis=1), distances.min(axis=1)
        distances[patients[nearest, None] == patients] = np.inf
        blocks.append((nearest, distance, distances.min(axis=1)))
    nearest, distance, next_distance = map(np.concatenate, zip(*blocks, strict=True))
    return nearest, distance, next_distance


def duplicate_messages(pairs: list[Duplicate], patient_of: Mapping[str, str], *, encoder: str) -> Messages:
    """The `problems` that stop the run, and the `warnings`."""

    def named(pair: Duplicate) -> str:
        return f"{pair.first} (patient {patient_of[pair.first]}) and {pair.second} (patient {patient_of[pair.second]})"

    problems = [
        f"Slides {named(pair)} have the same features from {encoder}. Remove one, or give both the same patient."
        for pair in pairs
        if pair.identical
    ]
    warnings = []
    if alike := [named(pair) for pair in pairs if not pair.identical]:
        warnings.append(
            f"These slides of different patients are nearly identical to {encoder}: {examples(alike, 20)}. Each pair "
            "shares a fold of the benchmark, unless --fold_file says otherwise. If it is one section scanned twice, "
            "remove one, or give both the same patient."
        )
    return Messages(abridged(problems, "slides"), warnings)
