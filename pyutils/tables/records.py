"""A table with one row for each patient, sample or slide, such as a clinical table in cBioPortal's layout."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from pyutils.tables.delimited import column_key, open_sheet
from pyutils.tables.numbers import NumberReader, is_missing
from pyutils.task.errors import InputError, abridged

PATIENT_COLUMNS = ("patient_id", "patient", "bcr_patient_barcode", "case_submitter_id", "sample_id", "sample")
NUMBER = re.compile(r"[-+−]?[\d.,]+([eE][-+]?\d+)?")


@dataclass(frozen=True)
class Records:
    name: str
    key: str  # which of the accepted id columns the file has
    cells: pd.DataFrame  # text by id, None where a value is missing
    lines: dict[str, int]
    reader: NumberReader  # shared, because one column's decimal commas cast doubt on another's points

    def without(self, columns: Collection[str]) -> "Records":
        return replace(self, cells=self.cells.drop(columns=list(columns)))

    def looks_numeric(self, column: str) -> bool:
        given = self.cells[column].dropna()
        return 2 * sum(NUMBER.fullmatch(cell) is not None for cell in given) >= len(given)

    def numbers(self, column: str) -> pd.Series:
        cells = self.cells[column].fillna("")
        values = [self.reader.read([cell], line=self.lines[key], columns=[column])[0] for key, cell in cells.items()]
        self.reader.finish()
        return pd.Series(values, self.cells.index, float, column)


def read_records(path: Path, *, keys: Sequence[str] = PATIENT_COLUMNS) -> Records:
    sheet = open_sheet(path, keys=keys)
    key = sheet.column(*keys)
    assert key is not None
    columns = [at for at, name in enumerate(sheet.header) if name and at != key]
    names = [sheet.header[at] for at in columns]
    problems = [
        f"{sheet.name}: the header has '{name}' more than once. Remove or rename one of them."
        for name in dict.fromkeys(names)
        if names.count(name) > 1
    ]
    lines: dict[str, int] = {}
    values = []
    for row in sheet.rows:
        identifier, place = row.cells[key], f"{sheet.name}, line {row.line}"
        if not identifier:
            problems.append(f"{place}: '{sheet.header[key]}' is empty. Fill it in, or remove the row.")
        elif lines.setdefault(identifier, row.line) != row.line:
            problems.append(f"{place}: duplicate id '{identifier}', also on line {lines[identifier]}. Keep one row.")
        values.append([None if is_missing(row.cells[at]) else row.cells[at] for at in columns])
    if problems:
        raise InputError(*abridged(problems, sheet.name))
    cells = pd.DataFrame(values, list(lines), names, dtype=object)
    return Records(sheet.name, column_key(sheet.header[key]), cells, lines, NumberReader(sheet.name))
