"""What an analysis gives the report, and what the report hands it."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar, cast

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import JsonValue

from pyutils.display.drawing import Drawn
from pyutils.display.overlays import Picture
from pyutils.display.references import Methods
from pyutils.display.tripod import Item
from pyutils.store.memo import Memo
from pyutils.tables.results import Exclusion
from pyutils.task.parameter import Described

View = TypeVar("View")
Settings = TypeVar("Settings")
# An analysis's files by their name, such as `tables`, and then by their owner.
Files = defaultdict[str, dict[str, Path]]
# Turns patients' ids into the names that they have in `models/`.
Renamed = Callable[[Iterable[str]], list[str]]


class Named(NamedTuple):
    """A file, under the name that the workflow gave it."""

    analysis: str
    name: str
    owner: str  # an encoder, a batch, or nothing
    path: Path


class Sheet(NamedTuple):
    """One of the supplementary tables. It has no row for a patient or a slide."""

    name: str
    caption: str
    table: pa.Table


class Views:
    """What the sections have read. A later one may take, or replace, an earlier one's view."""

    def __init__(self) -> None:
        self._by_name: dict[str, object] = {}

    def __getitem__(self, section: "Section[View]") -> View:
        return cast(View, self._by_name[section.name])

    def __setitem__(self, section: "Section[View]", view: View) -> None:
        self._by_name[section.name] = view


@dataclass(frozen=True)
class Handed:
    analysis: str
    named: Sequence[Named]  # the files of every analysis
    cohort: Path  # the folder of the cohort's tables
    pictures: Mapping[str, Picture]  # by slide
    simulated: bool
    out: Path  # the results folder
    memo: Memo = field(default_factory=Memo)
    views: Views = field(default_factory=Views)

    @property
    def files(self) -> Files:
        return self.files_of(self.analysis)

    def files_of(self, analysis: str) -> Files:
        files: Files = defaultdict(dict)
        for file in self.named:
            if file.analysis == analysis:
                files[file.name][file.owner] = file.path
        return files

    def only(self, name: str) -> Path | None:
        """The file of a name that a run has just one of, or None if the analysis did not run."""
        return next(iter(self.files[name].values()), None)

    def sheets(self, **captions: str) -> Iterator[Sheet]:
        """Those of the analysis's `tables` that it wrote, by their names."""
        for owner, folder in sorted(self.files["tables"].items()):
            for name, caption in captions.items():
                if (path := folder / f"{name}.parquet").exists():
                    yield Sheet(f"{name} {owner}", caption + f" From {owner}." * bool(owner), pq.read_table(path))


@dataclass(frozen=True)
class Facts:
    """What a section may say of the run and its cohort."""

    parameters: Mapping[str, JsonValue]  # by their names on the command line
    shipped_concepts: bool
    folds: int
    # The targets, by what they are made from.
    programmes: Sequence[str]
    mutations: Sequence[str]
    columns: Sequence[str]

    @property
    def applied(self) -> bool:
        return bool(self.parameters["apply"])

    def settings(self, kind: type[Settings]) -> Settings:
        """A record of parameters, with this run's values."""
        names = {
            each.name: each.metadata[Described].rules.get("name", each.name)
            for each in fields(cast(Any, kind))
            if Described in each.metadata
        }
        return kind(**{name: self.parameters[parameter] for name, parameter in names.items()})


def _nothing(*_: object) -> tuple[()]:
    return ()


@dataclass(frozen=True, kw_only=True)
class Section(Generic[View]):
    """An analysis's part of the report. Its templates are `answer.html` and `section.html` in `package`.

    They have every section's view under that section's `name`, and include their neighbours as `<name>/<file>`.
    """

    name: str
    title: str
    package: str
    read: Callable[[Handed], View]  # also if the analysis did not run
    describe: Callable[[View, Facts, Methods], Iterable[str]]  # the sentences of its methods
    # What stands for the view in `share/`, built with `sharing.py`; and the figures that may be shown there as they
    # are, by the first part of their names.
    share: Callable[[View, Memo], object]
    aggregates: Collection[str] = ()
    left_out: Callable[[View], Iterable[Exclusion]] = _nothing
    unshown: Callable[[View], Iterable[Drawn]] = _nothing  # figures that are files, but not in the page
    sheets: Callable[[Handed], Iterable[Sheet]] = _nothing
    answers: Callable[[View, Facts], Iterable[tuple[Item, str]]] = _nothing  # to TRIPOD+AI, which `share/` has too
    # Before any section is read: writes the tables that need several tasks' files, and names them.
    join: Callable[[Handed], Iterable[Named]] = _nothing
    save: Callable[[Handed, Renamed, Path], object] = _nothing  # writes what --apply needs into that `models/`
