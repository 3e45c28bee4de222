"""What an analysis's steps are given when they run in the user's process, one after the other."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pyutils.predict.settings import Part
from pyutils.run.analysis import CohortPlan


@dataclass(frozen=True)
class LocalRun:
    cohort: CohortPlan
    jobs: Sequence[object]  # each analysis's record, which `record_of` finds
    work: Path  # it holds the checked tables
    out: Path
    starting: Callable[[str], None]  # is told the name of each step as it begins
    threads: int
    reduced: dict[Part, list[Path]] = field(default_factory=lambda: defaultdict(list))  # each batch's rows
    pooled: dict[Part, Path] = field(default_factory=dict)  # the encoders' representations
    derived: dict[Part, Path] = field(default_factory=dict)  # and those that an analysis has made of their tiles
    handed: dict[tuple[str, str, str], Path] = field(default_factory=dict)  # to the report, by analysis, name and owner

    @property
    def status(self) -> Path:
        return self.out / "slides" / "status.parquet"

    @property
    def means(self) -> dict[str, Path]:
        return {part.encoder: path for part, path in self.pooled.items() if part.pooling == "mean"}
