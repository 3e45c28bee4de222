"""Does a method's attention point to the tiles that carry the class?

A slide's tile features are averaged three ways: under the attention, under the same weights on shuffled tiles, and
evenly. Each average gets the same probe, and they are compared by their squared errors in held-out patients. Those
still differ where every AUC is 1.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.stats import t as student

from pyutils.gecko.metrics import class_aucs, mean_auc
from pyutils.gecko.settings import MEAN, OWN, SHUFFLED
from pyutils.stats.multiplicity import holm
from pyutils.tables.parquet import Row

ALPHA = 0.05


def attention_tests(predictions: pd.DataFrame, classes: Sequence[str]) -> list[Row]:
    """From held-out predictions, whose `embedding` says which average they are from. The mean's are among them."""
    by_average = {
        key: rows.set_index("patient_id", drop=False) for key, rows in predictions.groupby(["method", "embedding"])
    }
    tests = []
    for method in sorted({method for method, _ in by_average} - {MEAN}):
        own = by_average[method, OWN]
        averages = [own, *(by_average[key].loc[own.index] for key in ((method, SHUFFLED), (MEAN, OWN)))]
        if own["label"].nunique() < 2:
            continue
        truth, once = own["label"].to_numpy()[:, None] == np.array(classes), pd.DataFrame(1.0, [0], own.index)
        errors = [np.square(np.stack(rows["scores"]) - truth).sum(axis=1) for rows in averages]
        row: Row = {"method": method, "n": len(own), "p": _surely_positive(errors[1] - errors[0])}
        for ending, rows, error in zip(("", "_shuffled", "_mean"), averages, errors, strict=True):
            row |= {f"auc{ending}": mean_auc(class_aucs(rows, classes, once), rows)[0], f"error{ending}": error.mean()}
        tests.append(row)
    return [
        row | {"p_holm": p, "passed": bool(p <= ALPHA and row["error"] <= row["error_mean"])}
        for row, p in zip(tests, holm(np.array([row["p"] for row in tests])), strict=True)
    ]


def _surely_positive(gains: np.ndarray) -> float:
    """A one-sided paired t-test. Held-out predictions share training data, so its variance is doubled."""
    # Even attention gives the same averages but for rounding.
    if (deviation := gains.std(ddof=1)) < 1e-6:
        return 1.0
    return float(student.sf(gains.mean() / (deviation * np.sqrt(2 / len(gains))), len(gains) - 1))
