"""What a section builds its part of `share/` with: aggregates of five patients or more, with no id, file name or path.

That page is given only what is named, and a template that asks for anything else fails.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from types import SimpleNamespace

import pandas as pd

from pyutils.display.drawing import Drawn, remembered
from pyutils.store.memo import Memo

SMALLEST_GROUP, MOST_GROUPS = 5, 10
# The first part of the name of a figure that was drawn again from groups of patients.
GROUPED = "grouped"
# Draws such a figure from the numbers and the name of one that has a mark for each patient.
Regroup = Callable[[pd.DataFrame, Sequence[str]], Drawn]


class Safe(SimpleNamespace):
    """The attributes of a record that may be shared."""


def only(record: object, names: str, /, **others: object) -> Safe:
    """The attributes of those `names`, which have spaces between them, and `others` that were made safe."""
    return Safe(**{name: getattr(record, name) for name in names.split()} | others)


def each(records: Iterable[object], names: str) -> list[Safe]:
    return [only(record, names) for record in records]


def group_size(patients: int | None) -> int | None:
    """None for too few."""
    return patients if patients and patients >= SMALLEST_GROUP else None


def safe_figures(
    figures: Iterable[Drawn], memo: Memo, *, aggregates: Collection[str] = (), grouped: Mapping[str, Regroup]
) -> list[Drawn]:
    """By the first part of their names: `aggregates` as they are, `grouped` drawn again, and no others."""
    safe = []
    for figure in figures:
        if regroup := grouped.get(figure.parts[0]):
            safe.append(remembered(memo, regroup, figure.numbers.to_pandas(), figure.parts))
        elif figure.parts[0] in aggregates:
            safe.append(figure)
    return [figure for figure in safe if len(figure.numbers)]
