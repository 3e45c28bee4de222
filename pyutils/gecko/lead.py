"""Choose the leading method inside each training fold. The plain mean leads unless another is surely better."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtri

from pyutils.gecko.metrics import class_aucs, mean_auc, resamples
from pyutils.gecko.probes import logistic_probe
from pyutils.gecko.settings import LEAD, MEAN
from pyutils.tables.parquet import Row

PLAIN = (MEAN, "deep")
# How often a fold may leave the mean when no method is better. The rivals share it, or one of many would win by luck.
DOUBT = 0.05


def fold_choices(evidence: pd.DataFrame, classes: Sequence[str], *, seed: int) -> Iterator[Row]:
    """Each candidate's gain in AUC over the mean in each training fold, and whether it was `chosen` there.

    `evidence` has scores of training patients, each from a model that was not fitted to that patient's label.
    """
    for fold, rows in evidence.groupby("fold"):
        candidates, found = dict(list(rows.groupby(["method", "embedding"]))), []
        plain, counts = candidates[PLAIN].set_index("patient_id", drop=False), resamples(rows, seed + fold)
        errors = -ndtri(DOUBT / max(len(candidates) - 1, 1))
        for (method, embedding), own in candidates.items():
            if own["label"].nunique() > 1:
                ours, theirs = (
                    mean_auc(class_aucs(one, classes, counts), one) for one in (own, plain.loc[own["patient_id"]])
                )
                row = {"fold": fold, "method": method, "embedding": embedding, "n": len(own), "auc": ours[0]}
                gains = ours - theirs
                found.append(row | {"gain": gains[0], "gain_low": gains[0] - errors * gains[1:].std()})
        best = max(found, key=lambda row: (row["gain_low"], row["method"] == MEAN))
        yield from (row | {"chosen": row is best} for row in found)


def commonest(choices: Sequence[Row]) -> tuple[str, str]:
    """The method and the embedding that most folds chose. The mean wins a tie."""
    votes = Counter((row["method"], row["embedding"]) for row in choices if row["chosen"])
    methods = Counter(row["method"] for row in choices if row["chosen"])
    return max(sorted(votes), key=lambda own: (methods[own[0]], own == PLAIN, votes[own]))


def lead_predictions(
    choices: Sequence[Row], predictions: pd.DataFrame, evidence: pd.DataFrame, classes: Sequence[str]
) -> Iterator[Row]:
    """Each test fold's all-label predictions by the method that its training fold chose."""
    chosen = [row for row in choices if row["chosen"]]
    differ = len({(row["method"], row["embedding"]) for row in chosen}) > 1
    for choice in chosen:
        test, train = (
            table[
                (table[["fold", "method", "embedding"]] == [choice["fold"], choice["method"], choice["embedding"]]).all(
                    axis=1
                )
            ]
            for table in (predictions[predictions["shots"].isna()], evidence)
        )
        if differ:
            # Methods have scales of their own, so each one's scores are first made into probabilities.
            probe = logistic_probe(_logits(train), train["label"], classes, standardise=True)
            test = test.assign(scores=list(probe(_logits(test))))
        yield from test.assign(method=LEAD, embedding="chosen").to_dict("records")


def _logits(rows: pd.DataFrame) -> np.ndarray:
    logs = np.log(np.stack(rows["scores"]).clip(1e-30))
    return np.asarray(logs - logs.mean(axis=1, keepdims=True))
