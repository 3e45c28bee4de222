"""The user's own controls, by patient or by slide, and the table that assigns their columns to families."""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

import pandas as pd

from pyutils.readers.delimited import column_key, open_sheet
from pyutils.readers.numbers import is_missing
from pyutils.readers.records import PATIENT_COLUMNS, Records, read_records
from pyutils.readers.spelling import classes_of
from pyutils.readers.text import UTF8
from pyutils.tables.families import COVARIATE_FAMILIES, FAMILIES
from pyutils.task.errors import InputError, examples

SLIDE_COLUMNS = ("slide_id", "slide", "image")


@dataclass(frozen=True)
class Covariates:
    """Frames are indexed by the file's ids. A column of categories has become one 0/1 column for each."""

    ids: list[str]
    by_slide: bool
    families: dict[str, pd.DataFrame]
    patients: pd.Series | None  # of each slide, if the file says
    sites: pd.Series | None
    unassigned: list[str]


def read_covariates(path: Path, *, mapping: Path | None = None, encoding: str = UTF8) -> Covariates:
    records = read_records(path, keys=(*SLIDE_COLUMNS, *PATIENT_COLUMNS), encoding=encoding)
    rules = _read_mapping(mapping, encoding) if mapping else []
    rules += [(f"{family}_*", family) for family in COVARIATE_FAMILIES]
    columns: dict[str, list[pd.DataFrame]] = {}
    unassigned = []
    for name in records.cells:
        family = next((family for pattern, family in rules if _matches(name, pattern)), None)
        if family:
            columns.setdefault(family, []).append(_values(records, name, categories=FAMILIES[family].categories))
        elif column_key(name) not in ("site", *PATIENT_COLUMNS):
            unassigned.append(name)
    if not columns and "site" not in records.named:
        raise InputError(
            f"{path.name}: no column belongs to a family of controls; it has {examples(unassigned, 5)}. Start their "
            f"names with {', '.join(f'{family}_' for family in COVARIATE_FAMILIES)}, or give --covariate_families."
        )
    return Covariates(
        ids=list(records.lines),
        by_slide=records.key in SLIDE_COLUMNS,
        families={family: pd.concat(parts, axis=1).sort_index(axis=1) for family, parts in columns.items()},
        patients=next((records.cells[name] for name in records.find(PATIENT_COLUMNS)), None),
        sites=classes_of(records.cells[records.named["site"]]) if "site" in records.named else None,
        unassigned=unassigned,
    )


def one_hot(values: pd.Series) -> pd.DataFrame:
    """NaN throughout where the category is missing."""
    return pd.get_dummies(values, prefix=str(values.name), prefix_sep="=", dtype=float).where(values.notna(), axis=0)


def _values(records: Records, name: str, *, categories: bool) -> pd.DataFrame:
    if categories and not records.looks_numeric(name):
        return one_hot(classes_of(records.cells[name]))
    return records.numbers(name).to_frame()


def _matches(name: str, pattern: str) -> bool:
    # Brackets stand in the names of units, so only * is special.
    return fnmatchcase(column_key(name), column_key(pattern).replace("[", "[[]").replace("?", "[?]"))


def _read_mapping(path: Path, encoding: str) -> list[tuple[str, str]]:
    sheet = open_sheet(path, keys=("column",), encoding=encoding)
    problem = f"{path.name}: it needs the columns 'column' and 'family'. Add them."
    column, family = sheet.required("column", "family", problem=problem)
    rules = []
    for row in sheet.rows:
        if row.cells[family].casefold() in COVARIATE_FAMILIES:
            rules.append((row.cells[column], row.cells[family].casefold()))
        elif not is_missing(row.cells[family]):
            choices = ", ".join(COVARIATE_FAMILIES)
            raise InputError(
                f"{path.name}, line {row.line}: '{row.cells[family]}' is no family. Choose from {choices}."
            )
    return rules
