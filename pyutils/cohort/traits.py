"""Clinical columns as numbers and categories."""

from collections.abc import Collection

import pandas as pd

from pyutils.cohort.samples import Exclusion
from pyutils.tables.covariates import one_hot
from pyutils.tables.delimited import column_key
from pyutils.tables.records import Records
from pyutils.tables.spelling import classes_of
from pyutils.task.errors import InputError, examples

MOST_CLASSES = 20


def find_column(records: Records, wanted: str, *, parameter: str) -> str:
    """The column of that name, in any letter case or spacing."""
    for name in records.cells:
        if column_key(name) == column_key(wanted):
            return str(name)
    raise InputError(
        f"{parameter}: {records.name} has no column '{wanted}'. It has {examples(records.cells.columns, 8)}."
    )


def trait_columns(records: Records, *, named: Collection[str] = ()) -> tuple[pd.DataFrame, list[Exclusion]]:
    """Every usable column as numbers; one of classes becomes `name=class` columns of 0 and 1.

    A column that cannot be read is left out with its reason, unless it is `named`.
    """
    parts, exclusions = [pd.DataFrame(index=records.cells.index)], []
    for name in records.cells:
        try:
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
