"""Recognise a saved model's training patients by their slides' features, whatever they are called now.

A patient's fingerprint has the mean embedding of each of their slides, and of all, folded into a few numbers. Unlike a
digest, it is still recognised once the slide has been encoded again on another machine.
"""

import base64
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import TypedDict

import numpy as np
import pyarrow.parquet as pq

from pyutils.store.upgrades import named_among
from pyutils.tables.parquet import stamp_of

WIDTH = 32
# Two slides are the same within this share of the usual distance from a training patient to the nearest other.
SAME = 0.25
MOST_MEASURED = 500


class Identities(TypedDict):
    fingerprints: dict[str, str]  # by patient
    matches: dict[str, list[str]]  # by patient, the training patients who are the same


def identities(
    vectors: Mapping[str, np.ndarray], patient_of: Mapping[str, str], training: Iterable[Path]
) -> Identities:
    """For the metadata of the means: each patient's fingerprint, and the `training` patients whom they match."""
    folded = defaultdict(list)
    for slide, vector in vectors.items():
        folded[patient_of[slide]].append(np.bincount(np.arange(len(vector)) % WIDTH, vector, WIDTH))
    ours = {
        patient: np.unique(np.array([*slides, np.mean(sorted(slides, key=tuple), axis=0)], "<f4"), axis=0)
        for patient, slides in sorted(folded.items())
    }
    theirs = {
        patient: np.frombuffer(base64.b64decode(text), "<f4").reshape(-1, WIDTH)
        for path in training
        for patient, text in _fingerprints(path).items()
    }
    return {
        "fingerprints": {patient: base64.b64encode(rows.tobytes()).decode() for patient, rows in ours.items()},
        "matches": _matches(ours, theirs) if theirs else {},
    }


def recognised(saved: Collection[str], means: Iterable[Path]) -> list[str]:
    """A model's `saved` training patients, joined by those of this cohort's `means` who are the same people."""
    known, patients = set(saved), set(saved)
    for path in means:
        patients |= named_among(known, pq.read_table(path, columns=["patient_id"])["patient_id"].to_pylist())
        patients |= {patient for patient, same in stamp_of(path).get("matches", {}).items() if known.intersection(same)}
    return sorted(patients)


def numbered(means: Iterable[Path]) -> dict[str, str]:
    """A name in place of each patient's id, in the order of their fingerprints."""
    prints = defaultdict(list)
    for path in means:
        for patient, text in _fingerprints(path).items():
            prints[patient].append(text)
    return {patient: f"training patient {at}" for at, patient in enumerate(sorted(prints, key=prints.__getitem__), 1)}


def _fingerprints(path: Path) -> dict[str, str]:
    return dict(stamp_of(path).get("fingerprints", {}))


def _matches(ours: Mapping[str, np.ndarray], theirs: Mapping[str, np.ndarray]) -> dict[str, list[str]]:
    # It is slow to import, and only --apply needs it.
    from scipy.spatial import KDTree

    one_each = np.unique([rows[0] for rows in theirs.values()], axis=0)
    nearest = KDTree(one_each).query(one_each[:: 1 + len(one_each) // MOST_MEASURED], 2)[0][:, 1]
    reach = SAME * np.median(nearest) if len(one_each) > 1 else 0
    tree, owners = KDTree(np.vstack([*theirs.values()])), [name for name, rows in theirs.items() for _ in rows]
    matches = {
        patient: sorted({owners[at] for near in tree.query_ball_point(rows, reach) for at in near})
        for patient, rows in ours.items()
    }
    return {patient: same for patient, same in matches.items() if same}
