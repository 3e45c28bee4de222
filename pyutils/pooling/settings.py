"""What the tasks that reduce and pool features are told."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class ReductionJob:
    poolings: Sequence[str]
    budgets: Sequence[int] = ()
    seed: int = 0
    sample: int = 0  # how many tiles of each slide are kept


@dataclass(frozen=True)
class PoolingJob:
    encoder: str
    pooling: str
    seed: int
    checked: bool  # whether to look for slides that are too alike, or too unlike
    allow_mixed: bool
