"""A table with one row for each patient, sample or slide, such as a clinical table in cBioPortal's layout."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import pandas as pd

from pyutils.readers.barcodes import patient_of, site_of
from pyutils.readers.clinical_names import meanings
from pyutils.readers.delimited import column_key, open_sheet
from pyutils.readers.numbers import NUMBER, has_decimal_comma, is_missing, read_column, without_percent
from pyutils.readers.text import UTF8
from pyutils.task.errors import InputError, abridged, examples

SAMPLE_COLUMNS = ("sample_id", "sample", "sampleid")
# These can name nothing but a patient.
PERSON_COLUMNS = (
    "patient_id",
    "patient",
    "bcr_patient_barcode",
    "case_submitter_id",
    "cases_submitter_id",
    "patientid",
)
PATIENT_COLUMNS = (*PERSON_COLUMNS, *SAMPLE_COLUMNS, "submitter_id", "case_id", "record_id")
# With one of these, a table is of the patients' samples, files or treatments, and a patient may have several rows.
PART_COLUMNS: tuple[str, ...] = (
    *SAMPLE_COLUMNS,
    "slide_id",
    "filename",
    "file_name",
    "treatment_type",
    "treatments_treatment_type",
)
PART_COLUMNS += (
    "treatments_submitter_id",
    "treatments_treatment_id",
    "diagnoses_submitter_id",
    "diagnoses_diagnosis_id",
)
PART_COLUMNS += ("follow_ups_submitter_id", "redcap_event_name", "redcap_repeat_instrument", "redcap_repeat_instance")
TISSUE_COLUMNS = ("sample_type", "tissue_type", "tumor_or_normal")
TWICE = "more than once. Remove or rename one of them."


@dataclass(frozen=True)
class Records:
    name: str
    key: str  # which of the accepted id columns the file has
    cells: pd.DataFrame  # text by id, None where a value is missing
    lines: dict[str, int]
    decimal_commas: bool  # in any column, which casts doubt on another's points
    repeated: Sequence[str] = ()  # names that several columns have. None of those is in `cells`
    unmerged: pd.DataFrame | None = None  # where `cells` joins each patient's rows: those rows, by patient

    @cached_property
    def named(self) -> dict[str, str]:
        """The columns' names by their keys."""
        return {column_key(name): name for name in self.cells}

    def find(self, names: Iterable[str]) -> list[str]:
        """Those of these columns that it has, in any letter case or spacing."""
        return [self.named[key] for key in map(column_key, names) if key in self.named]

    def samples(self) -> pd.DataFrame:
        """The rows by their sample's id, with the `patient_id`. An id that two patients have is neither's."""
        if self.unmerged is None or not (names := replace(self, cells=self.unmerged).find(SAMPLE_COLUMNS)):
            return self.cells.iloc[:0].assign(patient_id="")
        rows = self.unmerged.assign(patient_id=self.unmerged.index).dropna(subset=names[0]).set_index(names[0])
        return rows[rows["patient_id"].groupby(level=0).transform("nunique") == 1]

    def rejoined(self, names: Iterable[str]) -> list[str]:
        """Names that were separated at commas, without those in a column's own name."""
        text = ",".join(name.replace(",", "\0") for name in names)
        for column in sorted((name for name in self.cells if "," in name), key=len, reverse=True):
            parts = ",".join(re.escape(part.strip()) for part in column.split(","))
            whole = column.replace(",", "\0").replace("\\", "\\\\")
            text = re.sub(rf"(?i)(?<![^,:+]){parts}(?![^,:+=])", whole, text)
        return list(dict.fromkeys(name.replace("\0", ",") for name in text.split(",") if name))

    def renamed(self, pairs: Iterable[str]) -> "Records":
        """By the `old=new` pairs of --rename."""
        names: dict[str, str] = {}
        for old, new in (map(str.strip, pair.split("=")) for pair in pairs):
            if column_key(old) not in self.named:
                raise InputError(
                    f"--rename: {self.name} has no column '{old}'. It has {examples(self.cells.columns, 8)}. Put its "
                    "own name first, and the new one after the =."
                )
            names[self.named[column_key(old)]] = new
        cells = self.cells.rename(columns=names)
        if twice := list(cells.columns[cells.columns.map(column_key).duplicated(keep=False)]):
            raise InputError(f"--rename: {self.name} would have '{twice[0]}' twice. Rename the other column too.")
        return replace(self, cells=cells)

    def without(self, columns: Collection[str]) -> "Records":
        return replace(self, cells=self.cells.drop(columns=list(columns)))

    def looks_numeric(self, column: str) -> bool:
        filled = self.cells[column].dropna()
        return 2 * sum(NUMBER.fullmatch(without_percent(cell)) is not None for cell in filled) >= len(filled)

    def without_words(self, column: str) -> "tuple[Records, list[str]]":
        """If it is a column of numbers, its other cells become missing. Also gives their ids."""
        filled = self.cells[column].dropna()
        words = [key for key, cell in filled.items() if not NUMBER.fullmatch(without_percent(cell))]
        cells, words = self.cells.copy(), words * self.looks_numeric(column)
        cells.loc[words, column] = None
        return replace(self, cells=cells), words

    def numbers(self, column: str) -> pd.Series:
        cells = self.cells[column].fillna("")
        lines = [self.lines[key] for key in cells.index]
        values = read_column(
            list(cells), lines=lines, column=column, file=self.name, decimal_commas=self.decimal_commas
        )
        return pd.Series(values, self.cells.index, float, column)


def as_cells(table: pd.DataFrame) -> pd.DataFrame:
    """With None for every missing value, as in `Records`."""
    return table.astype(object).where(table.notna(), None)


def is_normal(tissue: str) -> bool:
    """Of a cell in one of `TISSUE_COLUMNS`. PAM50's "normal-like" is a kind of tumour."""
    return re.search(r"(?i)\bnormal\b(?!.like)", tissue.replace("_", " ")) is not None


def read_records(
    path: Path,
    *,
    keys: Sequence[str] = PATIENT_COLUMNS,
    parts: Collection[str] = (),
    patients: Collection[str] = (),
    encoding: str = UTF8,
) -> Records:
    """An id may repeat in rows that the columns `parts` tell apart, and a sample's barcode is its id.

    Of several `keys` that the table has, the first that names most of the `patients` is the id.
    Columns that share a name are refused, or with `parts` left out, since most of a clinical table is never used.
    """
    sheet = open_sheet(path, keys=keys, patients=patients, encoding=encoding)
    rows = list(sheet.rows)
    present = [at for name in keys for at, cell in enumerate(sheet.header) if column_key(cell) == name]
    key = max(present, key=lambda at: len({patient_of(row.cells[at]) for row in rows}.intersection(patients)))
    sheet.column(column_key(sheet.header[key]))  # refuses an id column that is there twice
    repeated = [name for name, count in Counter(sheet.header).items() if name and count > 1]
    problems = [
        f"{sheet.name}: the header has '{name}' {TWICE}"
        for name in repeated
        if not parts or column_key(name) in TISSUE_COLUMNS
    ]
    columns = [at for at, name in enumerate(sheet.header) if name and at != key and name not in repeated]
    names = [sheet.header[at] for at in columns]
    telling = [at for at in columns if parts and column_key(sheet.header[at]) in (*parts, *TISSUE_COLUMNS)]
    lines: dict[str, int] = {}
    seen: dict[tuple[str, ...], int] = {}
    ids, values = [], []
    for row in rows:
        identifier, place = row.cells[key], f"{sheet.name}, line {row.line}"
        # TCGA's own tables have two more rows of headings.
        if column_key(identifier) in keys or identifier.startswith("CDE_ID:"):
            continue
        part = [row.cells[at] for at in telling]
        if not identifier:
            problems.append(f"{place}: '{sheet.header[key]}' is empty. Fill it in, or remove the row.")
        elif (first := seen.setdefault((identifier, *part), row.line)) != row.line:
            problems.append(f"{place}: duplicate id '{identifier}', also on line {first}. Keep one row.")
        barcodes = [cell for cell in part if site_of(cell) and patient_of(cell) == identifier]
        ids.append(barcodes[0] if barcodes else identifier)
        lines.setdefault(ids[-1], row.line)
        values.append([None if is_missing(row.cells[at]) else row.cells[at] for at in columns])
    if problems:
        raise InputError(*abridged(problems, sheet.name))
    for at, name in enumerate(names):
        if codes := meanings(name, {cell for row in values if (cell := row[at])}):
            for row_values in values:
                row_values[at] = codes.get(row_values[at] or "", row_values[at])
    cells = pd.DataFrame(values, ids, names, dtype=object)
    commas = any(cell and "," in cell and has_decimal_comma(cell) for row in values for cell in row)
    return Records(sheet.name, column_key(sheet.header[key]), cells, lines, commas, repeated)
