"""Divide slides among tasks by their weight, so that adding one disturbs only its own batch."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from pyutils.task.batch import Entry

# A batch is full with this many bytes, or this many files, or with a mix in proportion. It then fits a cloud machine's
# 30 GB of disk beside its features, and is enough work to be worth starting a task.
SLIDE_BYTES, SLIDES = 8e9, 50
FEATURE_BYTES, FEATURE_FILES = 1e9, 500


@dataclass(frozen=True)
class Batch:
    name: str
    slide_ids: list[str]
    slides: list[Entry]
    imports: list[Entry]
    detections: list[Entry]
    fetched: bool = False  # whether its slides are on a server


def weight(entry: Entry) -> float:
    """The share of a batch that a slide or an imported feature file takes."""
    most_bytes, most_files = (FEATURE_BYTES, FEATURE_FILES) if entry.encoder else (SLIDE_BYTES, SLIDES)
    return float(max(entry.bytes / most_bytes, 1 / most_files))


def divide(weights: Mapping[str, float], *, count: int | None = None) -> dict[str, list[str]]:
    """The ids in each batch, by its name. No batch weighs over 1, unless one id does or their `count` is fixed.

    Ids are halved by the bits of their hash until each part is light enough. So a new id changes its own batch or
    splits it, and every other batch keeps its name and its members.
    """
    hashes = {name: int.from_bytes(hashlib.sha256(name.encode()).digest()) for name in sorted(weights)}
    batches: dict[int, list[str]] = defaultdict(list)
    if count:
        for name, bits in hashes.items():
            batches[bits % count + 1].append(name)
    elif hashes:
        batches.update(_halved(list(hashes), hashes, weights, number=1))
    return {f"batch {number}": batches[number] for number in sorted(batches)}


def _halved(
    names: list[str], hashes: Mapping[str, int], weights: Mapping[str, float], *, number: int
) -> Iterator[tuple[int, list[str]]]:
    """The halves of batch n are 2n and 2n + 1."""
    if len(names) == 1 or sum(weights[name] for name in names) <= 1 + 1e-9:
        yield number, names
        return
    for bit in (0, 1):
        if half := [name for name in names if hashes[name] >> (number.bit_length() - 1) & 1 == bit]:
            yield from _halved(half, hashes, weights, number=2 * number + bit)
