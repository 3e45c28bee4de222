"""The AUC of held-out predictions, by fold and over folds. Methods share their resamples, so differences are paired."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
import pandas as pd

from pyutils.gecko.settings import ABMIL, LEAD, MEAN
from pyutils.gecko.tables import Cell, ClassAuc, Contrast, FoldMetric, GeckoTables, Prediction, Summary
from pyutils.stats.bootstrap import percentile_interval, resample_counts, resampled_auc
from pyutils.stats.correlation import auc
from pyutils.stats.estimate import Estimate

RESAMPLES = 1000
PRIORS = ("mean_prior", "top_k_prior")
# What users would run in the place of GECKO.
RIVALS = (MEAN, ABMIL)

Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True)
class Predictions:
    """Of patients whose labels the model was not given, in one fold and from one draw of labels."""

    cell: Cell
    fold: int
    labels: pd.Series  # by patient
    scores: np.ndarray  # (patients, classes)
    repeat: int = 0
    fewest_labels: int | None = None  # that a class had to learn from

    def of(self, patients: pd.Index) -> "Predictions":
        rows = self.labels.index.get_indexer(patients)
        return replace(self, labels=self.labels.loc[patients], scores=self.scores[rows])

    def rows(self) -> list[Prediction]:
        shared = self.cell.method, self.cell.embedding, self.cell.shots, self.fold, self.repeat, self.fewest_labels
        patients = zip(self.labels.index.tolist(), self.labels.tolist(), self.scores, strict=True)
        return [Prediction(*shared, *patient) for patient in patients]


def grouped(predictions: Iterable[Predictions], key: Callable[[Predictions], Key]) -> dict[Key, list[Predictions]]:
    """In the order of methods, embeddings, shots and folds."""

    def place(part: Predictions) -> tuple[str, str, float, int]:
        return part.cell.method, part.cell.embedding, np.inf if part.cell.shots is None else part.cell.shots, part.fold

    groups = defaultdict(list)
    for part in sorted(predictions, key=place):
        groups[key(part)].append(part)
    return groups


def over_folds(folds: Sequence[Predictions]) -> Predictions:
    labels, scores = pd.concat([fold.labels for fold in folds]), np.vstack([fold.scores for fold in folds])
    return replace(folds[0], labels=labels, scores=scores)


def resamples(predictions: Iterable[Predictions], seed: int) -> pd.DataFrame:
    """`(1 + resamples, patients)` counts within each class. The first row is the patients as they are."""
    labels = pd.concat([part.labels for part in predictions]).groupby(level=0).first()
    counts = np.ones((1 + RESAMPLES, len(labels)), np.float32)
    for number, label in enumerate(sorted(set(labels))):
        members = (labels == label).to_numpy()
        counts[1:, members] = resample_counts(members.sum(), seed=1000 * seed + number, resamples=RESAMPLES)
    return pd.DataFrame(counts, columns=labels.index)


def resampled_aucs(
    predictions: Predictions, classes: Sequence[str], counts: pd.DataFrame
) -> tuple[np.ndarray, dict[str, float]]:
    """The AUC in each row of `counts`, and each tested class's against the rest in the first.

    Scores are made to sum to 1 over those classes, and each weighs as its patients, as in the benchmark.
    """
    truth = predictions.labels.to_numpy(object)[:, None] == np.array(list(classes), object)
    tested = np.flatnonzero(truth.any(axis=0)).tolist()
    scores, truth = predictions.scores[:, tested], truth[:, tested]
    scores = scores / scores.sum(axis=1, keepdims=True).clip(1e-300)
    weights = counts.to_numpy()[:, counts.columns.get_indexer(predictions.labels.index)]
    if len(tested) == 2:
        # Both have the same AUC. A ratio keeps apart the probabilities that round to 1.
        logs = np.log(scores.clip(1e-300))
        areas = [resampled_auc(logs[:, 1] - logs[:, 0], truth[:, 1], weights)] * 2
    else:
        areas = [resampled_auc(score, members, weights) for score, members in zip(scores.T, truth.T, strict=True)]
    by_class = {classes[at]: area[0] for at, area in zip(tested, areas, strict=True)}
    return np.average(areas, axis=0, weights=truth.sum(axis=0)), by_class


def metric_tables(
    predictions: Sequence[Predictions], classes: Sequence[str], *, examples: int, seed: int
) -> GeckoTables:
    """`metrics`, `summary`, `contrasts` and `class_auc`."""
    tables, overall = GeckoTables(), {}
    counts = {fold: resamples(parts, seed + fold) for fold, parts in grouped(predictions, _fold).items()}
    for cell, parts in grouped(predictions, lambda part: part.cell).items():
        by_fold, by_class = [], []
        for fold, draws in grouped(parts, _fold).items():
            n = sum(len(draw.labels) for draw in draws) // len(draws)
            row = FoldMetric(**vars(cell), fold=fold, n=n, fewest_labels=_fewest(draws), examples=examples)
            if not (draws := [draw for draw in draws if draw.labels.nunique() > 1]):
                tables.metrics.append(replace(row, reason="fewer than two classes are left to test on"))
                continue
            aucs, of_classes = zip(*(resampled_aucs(draw, classes, counts[fold]) for draw in draws), strict=True)
            by_fold.append(np.mean(aucs, axis=0))
            by_class += of_classes
            row = replace(row, auc=_estimate(by_fold[-1]), auc_sd=np.array(aucs)[:, 0].std())
            if len(classes) > 2:
                micro, constant = np.mean([_micro(draw, classes) for draw in draws], axis=0)
                row = replace(row, auc_micro=micro, auc_micro_constant=constant)
            tables.metrics.append(row)
        # As in the benchmark. With fewer labels, each fold's scores have a scale of their own.
        if cell.shots is None and (together := over_folds(parts)).labels.nunique() > 1:
            overall[cell], of_all = resampled_aucs(together, classes, pd.concat(counts.values(), axis=1))
            by_class = [of_all]
        elif by_fold:
            overall[cell] = np.mean(by_fold, axis=0)
        else:
            continue
        tables.summary.append(
            Summary(
                **vars(cell),
                auc=_estimate(overall[cell]),
                auc_sd=np.array(by_fold)[:, 0].std() if by_fold else None,
                folds=len(parts) if cell.shots is None else len(by_fold),
                fewest_labels=_fewest(parts),
                examples=examples,
            )
        )
        means = pd.DataFrame(by_class).mean()
        tables.class_auc += [ClassAuc(**vars(cell), class_=name, auc=area) for name, area in means.items()]
    _compare(tables, overall)
    return tables


def _compare(tables: GeckoTables, aucs: dict[Cell, np.ndarray]) -> None:
    """Add the gains over the better untrained prior and over the rivals. `aucs` is in the order of the summary."""
    for at, cell in enumerate(aucs):
        priors = [prior for name in PRIORS if (prior := replace(cell, method=name)) in aucs]
        if priors and cell.method not in PRIORS:
            best = max(priors, key=lambda prior: aucs[prior][0])
            gain = _estimate(aucs[cell] - aucs[best])
            tables.summary[at] = replace(tables.summary[at], against=best.method, gain=gain)
        for name in RIVALS if cell.embedding == "ensemble" or cell.method == LEAD else ():
            if (rival := Cell(name, "deep", cell.shots)) in aucs:
                tables.contrasts.append(Contrast(**vars(cell), against=name, gain=_estimate(aucs[cell] - aucs[rival])))


def _micro(draw: Predictions, classes: Sequence[str]) -> list[float]:
    """The published average, and what it gives a constant prediction of the classes' frequencies."""
    truth = draw.labels.to_numpy()[:, None] == np.array(classes)
    constant = np.broadcast_to(truth.mean(axis=0), truth.shape)
    return [auc(scores.reshape(-1, 1), truth.reshape(-1, 1))[0] for scores in (draw.scores, constant)]


def _estimate(resampled: np.ndarray) -> Estimate:
    return Estimate(resampled[0], *percentile_interval(resampled[1:]))


def _fold(predictions: Predictions) -> int:
    return predictions.fold


def _fewest(parts: Iterable[Predictions]) -> int | None:
    return min((part.fewest_labels for part in parts if part.fewest_labels is not None), default=None)
