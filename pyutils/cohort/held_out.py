"""Which rows of another tool's predictions were not trained on, where the table says."""

from collections.abc import Sequence

import pandas as pd

from pyutils.readers.delimited import column_key
from pyutils.readers.prediction_layouts import FOLD_COLUMNS
from pyutils.readers.spelling import spelling_key

TRAIN, VALIDATION, TEST = (rf"({word})([ _-]?set)?" for word in ("train(ing)?", "val(id(ation)?)?", "test(ing)?"))
TRAINING_FLAGS = ("in_training", "is_train", "is_training", "train", "training")


def not_held_out(cells: pd.DataFrame, patients: Sequence[str]) -> dict[str, pd.Series]:
    """By the column that says so. Beside test rows, those for validation have served to choose the model.

    One such row spoils all of its patient's in that fold.
    """
    folds = [cells[name].fillna("").to_numpy() for name in cells if column_key(name) in FOLD_COLUMNS]
    found = {}
    for name, column in cells.items():
        texts = column.fillna("").map(spelling_key).astype(str)
        seen = texts.str.fullmatch("true|yes|1" if column_key(name) in TRAINING_FLAGS else TRAIN)
        if texts.str.fullmatch(TEST).any():
            seen |= texts.str.fullmatch(VALIDATION)
        if seen.any():
            found[name] = seen.groupby([pd.Index(patients), *folds]).transform("any")
    return found
