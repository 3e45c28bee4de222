"""What is kept of the slides for any model that attends to tiles."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from pyutils.readers.concepts import ConceptRow, Region


@dataclass(frozen=True)
class BagJob:
    """The most that is kept of each slide for training, and the examples to take from them, by their row."""

    tiles: int
    slide_bytes: float
    seed: int
    examples: Mapping[int, ConceptRow] = field(default_factory=dict)
    regions: Sequence[Region] = ()
