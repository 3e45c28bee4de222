"""AUC over patients, by fold and over folds, with bootstrap intervals."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from pyutils.gecko.settings import ABMIL, LEAD, MEAN
from pyutils.gecko.tables import CELL
from pyutils.stats.bootstrap import percentile_interval, resample_counts, resampled_auc
from pyutils.stats.correlation import auc
from pyutils.tables.parquet import Row

RESAMPLES = 1000
PRIORS = ("mean_prior", "top_k_prior")
# What users would run in the place of GECKO.
RIVALS = (MEAN, ABMIL)


def metric_tables(
    predictions: pd.DataFrame, classes: Sequence[str], *, examples: int, seed: int
) -> dict[str, list[Row]]:
    """`metrics`, `summary`, `contrasts` and `class_auc`. Methods share their resamples, so differences are paired."""
    tables: dict[str, list[Row]] = defaultdict(list)
    counts = {fold: resamples(rows, seed + fold) for fold, rows in predictions.groupby("fold")}
    overall, pooled_counts = {}, pd.concat(counts.values(), axis=1)
    for key, rows in predictions.groupby(list(CELL), dropna=False):
        cell = dict(zip(CELL, key, strict=True)) | {"examples": examples}
        folds, by_class = [], []
        for fold, own in rows.groupby("fold"):
            repeats = [draw for _, draw in own.groupby("repeat") if draw["label"].nunique() > 1]
            row = cell | {
                "fold": fold,
                "n": len(own) // own["repeat"].nunique(),
                "fewest_labels": own["fewest_labels"].min(),
            }
            if not repeats:
                tables["metrics"].append(row | {"reason": "fewer than two classes are left to test on"})
                continue
            aucs = [class_aucs(draw, classes, counts[fold]) for draw in repeats]
            means = np.array(list(map(mean_auc, aucs, repeats)))
            folds.append(means.mean(axis=0))
            by_class += aucs
            micro = _micro(repeats, classes) if len(classes) > 2 else {}
            tables["metrics"].append(row | _with_interval(folds[-1]) | {"auc_sd": means[:, 0].std()} | micro)
        shots, whole = None if pd.isna(key[2]) else key[2], np.mean(folds, axis=0) if folds else None
        # As in the benchmark. With fewer labels, each fold's scores have a scale of their own.
        if shots is None and rows["label"].nunique() > 1:
            by_class = [class_aucs(rows, classes, pooled_counts)]
            whole = mean_auc(by_class[0], rows)
        if whole is not None:
            overall[*key[:2], shots] = whole
            spread = {
                "auc_sd": np.array(folds)[:, 0].std() if folds else None,
                "folds": rows["fold"].nunique() if shots is None else len(folds),
            }
            tables["summary"].append(
                cell | _with_interval(whole) | spread | {"fewest_labels": rows["fewest_labels"].min()}
            )
            each = pd.DataFrame([{name: values[0] for name, values in own.items()} for own in by_class]).mean()
            tables["class_auc"] += [cell | {"class": name, "auc": area} for name, area in each.items()]
    for row, ((method, embedding, shots), aucs) in zip(tables["summary"], overall.items(), strict=True):
        priors = {name: overall[name, embedding, shots] for name in PRIORS if (name, embedding, shots) in overall}
        if priors and method not in PRIORS:
            against = max(priors, key=lambda name: priors[name][0])
            row |= _gain(aucs, priors[against], against)
        tables["contrasts"] += [
            {name: row[name] for name in CELL} | _gain(aucs, overall[rival, "deep", shots], rival)
            for rival in RIVALS
            if (embedding == "ensemble" or method == LEAD) and (rival, "deep", shots) in overall
        ]
    return tables


def _gain(ours: np.ndarray, theirs: np.ndarray, against: str) -> Row:
    gain = _with_interval(ours - theirs).values()
    return {"against": against, **dict(zip(("gain", "gain_low", "gain_high"), gain, strict=True))}


def resamples(rows: pd.DataFrame, seed: int) -> pd.DataFrame:
    """`(1 + resamples, patients)` counts within each class. The first row is the patients as they are."""
    labels = rows.groupby("patient_id")["label"].first()
    counts = np.ones((1 + RESAMPLES, len(labels)), np.float32)
    for number, label in enumerate(sorted(set(labels))):
        own = (labels == label).to_numpy()
        counts[1:, own] = resample_counts(own.sum(), seed=1000 * seed + number, resamples=RESAMPLES)
    return pd.DataFrame(counts, columns=labels.index)


def mean_auc(by_class: Mapping[str, np.ndarray], rows: pd.DataFrame) -> np.ndarray:
    """Each class weighs as its patients among the `rows`, as in the benchmark."""
    labels = rows["label"].tolist()
    return np.asarray(np.average(list(by_class.values()), axis=0, weights=[labels.count(name) for name in by_class]))


def class_aucs(draw: pd.DataFrame, classes: Sequence[str], counts: pd.DataFrame) -> dict[str, np.ndarray]:
    """One against the rest, for the classes that are tested, with scores made to sum to 1 over those."""
    labels, patients = (draw[name].to_numpy(object) for name in ("label", "patient_id"))
    present = [at for at, name in enumerate(classes) if name in labels]
    scores, weights = (
        np.stack(draw["scores"].to_numpy())[:, present],
        counts.to_numpy()[:, counts.columns.get_indexer(patients)],
    )
    scores = scores / scores.sum(axis=1, keepdims=True).clip(1e-300)
    # Of two classes, both have the same AUC. A ratio keeps apart the probabilities that round to 1.
    if len(present) == 2:
        odds = np.log(scores[:, 1].clip(1e-300)) - np.log(scores[:, 0].clip(1e-300))
        area = resampled_auc(odds, labels == classes[present[1]], weights)
        return {classes[at]: area for at in present}
    return {
        classes[at]: resampled_auc(own, labels == classes[at], weights)
        for at, own in zip(present, scores.T, strict=True)
    }


def _micro(repeats: list[pd.DataFrame], classes: Sequence[str]) -> Row:
    """The published average, beside what it gives a constant prediction of the classes' frequencies."""
    found = []
    for draw in repeats:
        truth = draw["label"].to_numpy()[:, None] == np.array(classes)
        versions = np.stack(draw["scores"]), np.broadcast_to(truth.mean(axis=0), truth.shape)
        found.append([auc(scores.reshape(-1, 1), truth.reshape(-1, 1))[0] for scores in versions])
    return dict(zip(("auc_micro", "auc_micro_constant"), np.mean(found, axis=0), strict=True))


def _with_interval(values: np.ndarray) -> Row:
    return dict(zip(("auc", "ci_low", "ci_high"), (values[0], *percentile_interval(values[1:])), strict=True))
