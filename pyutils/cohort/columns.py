"""Clinical columns as targets: a number, classes, or a `time:event` pair."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

import pandas as pd

from pyutils.cohort.degenerate import FEWEST_DIFFERENT
from pyutils.cohort.follow_up import (
    EVENT_NAME,
    TIME_NAME,
    columns_in,
    endpoint_columns,
    follow_up,
    pair_of,
    same_endpoint,
)
from pyutils.cohort.traits import MOST_CLASSES, find_column
from pyutils.readers.delimited import column_key
from pyutils.readers.records import Records
from pyutils.readers.spelling import classes_of, spelling_key
from pyutils.tables.results import Exclusion, SavedTarget
from pyutils.task.errors import InputError, examples

# After a column's name, this says that its numbers stand for classes.
AS_CLASSES = ":classes"
FEW_CODES = range(3, 7)


@dataclass
class Columns:
    """Series by target, indexed by patient. A class is its position in `classes`, and survival is its time."""

    values: dict[str, pd.Series] = field(default_factory=dict)
    classes: dict[str, list[str]] = field(default_factory=dict)
    events: dict[str, pd.Series] = field(default_factory=dict)
    exclusions: list[Exclusion] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def read_columns(records: Records, names: Sequence[str], *, censoring: Collection[str] = ()) -> Columns:
    columns, problems = Columns(), []
    for wanted in names:
        try:
            is_column, (name, _, positive) = column_key(wanted) in records.named, wanted.partition("=")
            if positive and not is_column:
                _read_classes(columns, records, find_column(records, name, parameter="--targets"), positive=positive)
            elif ":" not in wanted or is_column:
                _read_column(columns, records, find_column(records, wanted, parameter="--targets"))
            elif wanted.casefold().endswith(AS_CLASSES):
                _read_classes(columns, records, find_column(records, wanted[: -len(AS_CLASSES)], parameter="--targets"))
            else:
                _read_survival(columns, records, wanted, censoring)
        except InputError as error:
            problems += error.problems
    if problems:
        raise InputError(*problems)
    return columns


def saved_columns(records: Records, models: Sequence[SavedTarget], *, censoring: Collection[str] = ()) -> Columns:
    """The columns that saved models predict, coded as they were then."""
    columns = Columns()
    for target, model in {model.target: model for model in models}.items():
        timed = model.kind == "survival"
        if timed and (pair := same_endpoint(records, target)):
            _read_survival(columns, records, pair, censoring, name=target)
            if column_key(pair) != column_key(target):
                columns.warnings.append(f"Target '{target}': in {records.name} it is read from '{pair}'.")
        elif not timed and column_key(target) in records.named:
            name = find_column(records, target, parameter="--apply")
            columns.values[target] = _coded_as(columns, records, name, model.classes)
            columns.classes |= {target: model.classes} if model.classes else {}
        else:
            wanted = " and ".join(f"'{name}'" for name in (columns_in(target) if timed else [target]))
            columns.warnings.append(
                f"Target '{target}': it is predicted and not scored, for that needs {wanted} in {records.name}. If "
                "the table has it under another name, give --rename with that name, an = and this one."
            )
    return columns


def _read_column(columns: Columns, records: Records, name: str) -> None:
    if not records.looks_numeric(name):
        _read_classes(columns, records, name)
    else:
        try:
            values = columns.values[name] = records.numbers(name)
        except InputError as error:
            few = records.cells[name].nunique() <= MOST_CLASSES
            raise InputError(
                str(error) + f" If its values are classes, give it as '{name}{AS_CLASSES}'." * few
            ) from None
        if values.nunique() > 2 and TIME_NAME.search(column_key(name)):
            raise InputError(
                f"--targets: '{name}' in {records.name} is a follow-up time, which cannot be scored without knowing "
                f"who was censored. Give --targets '{pair_of(records, name)}'. If it is no such time, rename it."
            )
        if values.nunique() in FEW_CODES and (values.dropna() % 1 == 0).all():
            columns.warnings.append(
                f"Target '{name}': it is scored as a number. If its values are classes with no order, give it as "
                f"'{name}{AS_CLASSES}'."
            )
    if (
        columns.values[name].nunique() == 2
        and EVENT_NAME.search(column_key(name))
        and "<" not in pair_of(records, name)
    ):
        columns.warnings.append(
            f"Target '{name}': as two classes, it ignores how long each patient was followed. For survival, give it as "
            f"'{pair_of(records, name)}'."
        )


def _read_classes(columns: Columns, records: Records, name: str, *, positive: str = "") -> None:
    """Of two classes, the second is the `positive` one, or else the rarer."""
    labels = classes_of(records.cells[name])
    levels = sorted(labels.dropna().unique(), key=spelling_key)
    if len(levels) > MOST_CLASSES:
        raise InputError(
            f"--targets: '{name}' in {records.name} has {len(levels)} classes ({examples(levels, 5)}), and the limit "
            f"is {MOST_CLASSES}. Merge some, or leave their cells empty."
        )
    common = [level for level in levels if (labels == level).sum() >= FEWEST_DIFFERENT]
    if len(common) == 2 < len(levels):
        rare, why = labels.notna() & ~labels.isin(common), f"fewer than {FEWEST_DIFFERENT} patients are in their class"
        _leave_out(columns, name, labels.index[rare], [level for level in levels if level not in common], why)
        levels = common
    if positive and (len(levels) != 2 or spelling_key(positive) not in map(spelling_key, levels)):
        raise InputError(
            f"--targets: '{name}' in {records.name} holds {examples(levels, 5)}. Name a positive class only of a "
            "column that has two, and spell it as there."
        )
    if len(levels) == 2:
        levels.sort(key=lambda level: (spelling_key(level) == spelling_key(positive), -(labels == level).sum()))
    columns.values[name] = labels.map({level: at for at, level in enumerate(levels)}).astype(float)
    columns.classes[name] = levels if len(levels) > 2 else list(map(spelling_key, levels))


def _read_survival(columns: Columns, records: Records, pair: str, censoring: Collection[str], name: str = "") -> None:
    if pair.count(":") != 1:
        raise InputError(f"--targets: '{pair}' is no column of {records.name}, and no pair. Write it as time:event.")
    times, event = endpoint_columns(records, pair, parameter="--targets")
    name, table = name or f"{'+'.join(times)}:{event}", follow_up(records, times, event, censoring=censoring)
    columns.exclusions += [
        Exclusion("patient", patient, name, "negative time") for patient in table.index[table["time"] < 0]
    ]
    table = table[table["time"] >= 0]
    columns.values[name], columns.events[name] = table["time"], table["event"].astype(float)


def _coded_as(columns: Columns, records: Records, name: str, classes: list[str] | None) -> pd.Series:
    """A new cohort may lack some classes and have others. A word among numbers is such a class too."""
    labels = records.cells[name].dropna().map(spelling_key)
    if not classes and records.looks_numeric(name):
        values = records.without_words(name)[0].numbers(name)[labels.index]
    else:
        values = labels.map({spelling_key(level): at for at, level in enumerate(classes or ())}).astype(float)
    if others := sorted(set(labels[values.isna()])):
        if values.nunique() < 2:
            held = ["numbers"] if records.looks_numeric(name) else sorted(set(labels))
            raise InputError(
                f"{records.name}: '{name}' holds {examples(held)}, and the saved model was fitted to "
                f"{examples(classes or ['numbers'])}. Code it the same way, or remove the column."
            )
        _leave_out(columns, name, values.index[values.isna()], others, "the saved model does not know their class")
    return values


def _leave_out(columns: Columns, name: str, patients: Iterable[str], classes: Sequence[str], why: str) -> None:
    columns.exclusions += [Exclusion("patient", patient, name, why) for patient in patients]
    columns.warnings.append(f"Target '{name}': patients of class {examples(classes)} are not scored, because {why}.")
