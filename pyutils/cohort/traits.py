"""Clinical columns as numbers and categories."""

import re
from collections.abc import Collection

import pandas as pd

from pyutils.readers.clinical_names import AGE, columns_for
from pyutils.readers.covariates import one_hot
from pyutils.readers.delimited import column_key
from pyutils.readers.numbers import NUMBER
from pyutils.readers.records import TWICE, Records
from pyutils.readers.spelling import classes_of
from pyutils.tables.results import Exclusion
from pyutils.task.errors import InputError, examples

MOST_CLASSES = 20
# Of a column's name, with its words joined by `_`.
IDENTIFIER = re.compile(
    r"(.*_)?(id|ids|uuid|guid|identifier|barcode|mrn|ssn|accession|pseudonym|surname|initials)(_(no|nr|num|number))?"
    r"|(.*_)?(patient|pat|subject|participant|case|record|chart|hospital|sample|slide|specimen|study|nhs|biobank)"
    r"_?(id|no|nr|num|number|#)"
    r"|((patient|first|last|full|family|given)_?)?name"
)
# With this many values that all differ, text, a count from row to row, and long numbers of one length are identifiers.
FEWEST_TO_JUDGE, SERIAL_DIGITS = 10, 6


def find_column(records: Records, wanted: str, *, parameter: str) -> str:
    """The column of that name, in any letter case or spacing."""
    for name in records.cells:
        if column_key(name) == column_key(wanted):
            return str(name)
    if column_key(wanted) in map(column_key, records.repeated):
        raise InputError(f"{records.name}: the header has '{wanted}' {TWICE}")
    raise InputError(
        f"{parameter}: {records.name} has no column '{wanted}'. It has {examples(records.cells.columns, 8)}."
    )


def is_identifier(name: str, cells: pd.Series) -> bool:
    """Whether a column of text, with no missing values, names patients or samples and measures nothing."""
    values = set(cells)
    if any(NUMBER.fullmatch(value) and not re.fullmatch(r"\d+(\.0)?", value) for value in values):
        return False
    words = re.sub(r"[^a-z0-9#]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).casefold()).strip("_")
    if IDENTIFIER.fullmatch(words):
        # A hospital's or a study's id is shared by many patients, and is a class like any other.
        return 2 * len(values) > len(cells)
    if len(values) < max(len(cells), FEWEST_TO_JUDGE):
        return False
    digits = [value.removesuffix(".0") for value in values]
    if not all(value.isdecimal() for value in digits):
        return not any(value.isdecimal() for value in digits)
    numbers, lengths = list(map(int, digits)), set(map(len, digits))
    padded = any(value.startswith("0") and value != "0" for value in digits)
    return max(numbers) - min(numbers) < len(numbers) or (
        len(lengths) == 1 and (padded or min(lengths) >= SERIAL_DIGITS)
    )


def trait_columns(records: Records, *, named: Collection[str] = ()) -> tuple[pd.DataFrame, list[Exclusion]]:
    """Every usable column as numbers; one of classes becomes `name=class` columns of 0 and 1.

    A column that cannot be read is left out with its reason, and so is a word among ages, unless it is `named`.
    """
    parts, exclusions = [pd.DataFrame(index=records.cells.index)], []
    for name in records.cells:
        try:
            if name not in named and is_identifier(name, records.cells[name].dropna()):
                raise InputError("it identifies patients or samples")
            if name not in named and columns_for(AGE, [name]):
                records, words = records.without_words(name)
                exclusions += [Exclusion("value", key, "associations", f"its '{name}' is no number") for key in words]
            if records.looks_numeric(name):
                parts.append(records.numbers(name).to_frame())
            elif (classes := classes_of(records.cells[name])).nunique() <= MOST_CLASSES or name in named:
                parts.append(one_hot(classes))
            else:
                raise InputError(f"it has more than {MOST_CLASSES} classes")
        except InputError as error:
            if name in named:
                raise
            exclusions.append(Exclusion("column", name, "associations", str(error)))
    return pd.concat(parts, axis=1), exclusions


def columns_of(table: pd.DataFrame, name: str) -> list[str]:
    """The columns of `trait_columns` that were made from the column of this name."""
    return [column for column in table if column_key(column.partition("=")[0]) == column_key(name) or column == name]
