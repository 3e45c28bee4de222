"""What an analysis gives the report, and what the report hands it."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pyutils.display.references import Methods
from pyutils.store.memo import Memo
from pyutils.tables.parquet import Row

# An analysis's files by their name, such as `tables`, and then by whose they are: an encoder's, a batch's, or "".
Files = defaultdict[str, dict[str, Path]]


@dataclass(frozen=True)
class Handed:
    files: Files
    cohort: Path  # the folder of the cohort's tables
    pictures: Mapping[str, tuple[Path, Sequence[Path]]]  # each slide's thumbnail and grids
    simulated: bool
    out: Path  # the results folder, for pictures that are files too
    memo: Memo = field(default_factory=Memo)

    def only(self, name: str) -> Path | None:
        """The file of a name that a run has just one of, or None if the analysis did not run."""
        return next(iter(self.files[name].values()), None)


@dataclass(frozen=True)
class Section:
    """Its templates are `answer.html` and `section.html` in `pyutils/<name>/report/`.

    `read` gives the variables of those templates, and under `left_out` any rows for the cohort's list of exclusions.
    `describe` yields the sentences of its methods, from the page's variables and the run's parameters.
    """

    name: str
    title: str
    read: Callable[[Handed], Row]
    describe: Callable[[Row, Row, Methods], Iterator[str]]
