"""From a slide's tile features to one vector. A method is a function of the feature file."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from pyutils.tables.features import embedding_blocks


def mean(features: Path) -> np.ndarray:
    sums = [(block.sum(axis=0, dtype=float), len(block)) for block in embedding_blocks(features)]
    return np.asarray(sum(total for total, _ in sums) / sum(count for _, count in sums))


METHODS: dict[str, Callable[[Path], np.ndarray]] = {"mean": mean}
