"""Clinical columns as targets."""

from collections.abc import Sequence

import pandas as pd

from pyutils.cohort.traits import find_column
from pyutils.tables.records import Records
from pyutils.tables.spelling import spelling_key
from pyutils.task.errors import InputError, examples


def column_targets(records: Records, names: Sequence[str]) -> tuple[pd.DataFrame, dict[str, list[str]]]:
    """`(ids, targets)` numbers, and for each two-class column the names of its 0 and its 1, in alphabetical order."""
    values, classes, problems = {}, {}, []
    for wanted in names:
        try:
            name = find_column(records, wanted, parameter="--targets")
        except InputError as error:
            problems += error.problems
            continue
        labels = records.cells[name].map(lambda cell: cell and spelling_key(cell))
        levels = sorted(set(labels.dropna()))
        if records.looks_numeric(name):
            values[name] = records.numbers(name)
        elif len(levels) <= 2:
            values[name], classes[name] = labels.map(dict(zip(levels, (0.0, 1.0), strict=False))).astype(float), levels
        else:
            problems.append(
                f"--targets: '{name}' in {records.name} has {len(levels)} classes ({examples(levels, 5)}). "
                "A target must be numeric or have two classes; leave the other cells empty."
            )
    if problems:
        raise InputError(*problems)
    return pd.DataFrame(values, records.cells.index), classes
