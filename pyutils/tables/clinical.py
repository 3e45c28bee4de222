"""A clinical table: one row for each patient or sample, cBioPortal's layout included."""

from pathlib import Path

import pandas as pd

from pyutils.tables.delimited import open_sheet
from pyutils.tables.numbers import is_missing
from pyutils.task.errors import InputError, abridged

ID_COLUMNS = ("patient_id", "patient", "bcr_patient_barcode", "case_submitter_id", "sample_id", "sample")


def read_clinical(path: Path) -> pd.DataFrame:
    """A frame of text by id, with None where a value is missing."""
    sheet = open_sheet(path, keys=ID_COLUMNS)
    key = sheet.column(*ID_COLUMNS)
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
    return pd.DataFrame(values, list(lines), names, dtype=object)
