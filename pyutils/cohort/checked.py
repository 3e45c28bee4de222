"""The user's tables as read, and what is asked of them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from pyutils.cohort.controls import COLUMNS
from pyutils.cohort.targets import GENE_SHARE, Targets, cohort_targets
from pyutils.readers.embeddings import Embeddings
from pyutils.readers.fold_file import SlideSplits
from pyutils.readers.gene_names import GeneNames
from pyutils.readers.gmt import read_gmt
from pyutils.readers.records import Records
from pyutils.readers.samplesheet import SlideRow
from pyutils.readers.text import UTF8
from pyutils.tables.results import Exclusion, ListedSlide
from pyutils.task.errors import InputError


@dataclass
class Inputs:
    """The tables as read, with all of their problems. A table that was not given, or is unreadable, is None."""

    rows: list[SlideRow] = field(default_factory=list)
    embeddings: dict[str, Embeddings] = field(default_factory=dict)  # by encoder, those that --input has as tables
    left_out: list[ListedSlide] = field(default_factory=list)  # slides that are not in `rows`
    sites: dict[str, str | None] = field(default_factory=dict)  # of every patient who could be included
    expression: pd.DataFrame | None = None
    expression_scale: str | None = None
    naming: GeneNames = field(default_factory=GeneNames)
    records: Records | None = None  # the clinical table
    with_clinical: list[str] = field(default_factory=list)  # the patients who have a row in it
    columns: pd.DataFrame | None = None  # the clinical columns and mutations that are targets
    classes: dict[str, list[str]] = field(default_factory=dict)
    covariates: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=COLUMNS))
    folds: dict[str, int] | None = None
    splits: SlideSplits | None = None
    gene_sets: dict[str, list[str]] = field(default_factory=dict)
    targets: list[str] = field(default_factory=list)
    exclusions: list[Exclusion] = field(default_factory=list)
    digests: dict[str, dict[str, str]] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # for the log: what was chosen for the user
    rna_quality: pd.DataFrame | None = None
    events: pd.DataFrame | None = None  # for the columns that are times
    prognostic: pd.DataFrame | None = None  # the clinical covariates of those
    mafs: Sequence[Path] = ()
    panels: Sequence[Path] = ()  # cBioPortal's files of gene panels
    encoding: str = UTF8  # of the tables that are not Unicode
    gene_share: float = GENE_SHARE
    genes: list[str] = field(default_factory=list)  # the expression's columns that are scored one by one
    pathways: dict[str, list[str]] = field(default_factory=dict)  # in which to look for the predictable ones
    known: pd.DataFrame = field(default_factory=pd.DataFrame)  # see `cohort/known.py`
    known_is_named: bool = False
    predictions: pd.DataFrame | None = None  # another tool's
    outside: list[str] = field(default_factory=list)  # the patients whom --subgroup leaves out

    @property
    def slides(self) -> dict[str, str]:
        return {row.slide_id: row.patient_id for row in self.rows}

    def targets_of(self, patients: Sequence[str]) -> Targets:
        return cohort_targets(
            patients,
            self.expression,
            self.gene_sets,
            self.columns,
            classes=self.classes,
            events=self.events,
            gene_share=self.gene_share,
        )

    def leave_out(self, reasons: Mapping[str, str]) -> None:
        """These slides, before any is opened."""
        rows = {row.slide_id: row for row in self.rows if row.slide_id in reasons}
        self.left_out += [ListedSlide(slide, row.patient_id, row.site, reasons[slide]) for slide, row in rows.items()]
        self.rows = [row for row in self.rows if row.slide_id not in reasons]

    def read_sets(self, path: Path) -> dict[str, list[str]]:
        """A file of gene sets, with its genes named as the expression's are."""
        measured = () if self.expression is None else self.expression.columns
        return self.naming.in_sets(read_gmt(path, genes=measured, warnings=self.warnings, encoding=self.encoding))

    @contextmanager
    def checking(self) -> Iterator[None]:
        """Note a problem and go on, so that the user hears of all of them at once."""
        try:
            yield
        except InputError as error:
            self.problems += error.problems
