"""For each patient, a linear model of each target that was not trained on that patient."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from pyutils.predict.competitor import by_patients
from pyutils.predict.saved import Model
from pyutils.predict.study import Study, rows_of
from pyutils.stats.ridge import WholeRidge
from pyutils.tables.parquet import Table


@dataclass(frozen=True)
class FoldModel:
    target: str
    class_: str | None
    fold: int
    weights: np.ndarray
    intercept: float


@dataclass(frozen=True)
class FoldStamp:
    fold_of: dict[str, int]


HELD_OUT = Table("tissue_held_out_models", FoldModel)


@dataclass(frozen=True)
class HeldOut:
    """A patient's models are those of their fold. The best target's come first."""

    models: list[FoldModel]
    fold_of: dict[str, int]

    def of(self, patient: str) -> list[FoldModel]:
        return [model for model in self.models if model.fold == self.fold_of.get(patient)]


def fold_models(study: Study, means: pd.DataFrame, targets: Sequence[str]) -> HeldOut:
    """One encoder's models in the study's folds, taught as the verdict's are."""
    models = []
    for patients, names in by_patients(study.only(targets), means):
        values, folds = rows_of(means, patients), study.folds[patients].to_numpy()
        endpoints = study.endpoints(names, patients)
        for fold in np.unique(folds).tolist():
            ridge = WholeRidge(values[train := folds != fold], components=study.components)
            for name, endpoint in endpoints.items():
                fits = zip(endpoint.labels, ridge.fit(endpoint.learned_from(train), len(endpoint.labels)), strict=True)
                models += [FoldModel(name, label, fold, fit.weights, fit.intercept) for label, fit in fits]
    return HeldOut(_in_order(models, targets), {patient: int(fold) for patient, fold in study.folds.items()})


def saved_models(saved: Sequence[Model], patients: Collection[str], targets: Sequence[str]) -> HeldOut:
    """A finished run's, for the `patients` whom none of them was fitted on."""
    seen = {patient for model in saved for patient in model.patients}
    rows = (row for model in saved for row in model.fits)
    models = [FoldModel(row.target, row.class_, 0, row.fit.weights, row.fit.intercept) for row in rows]
    return HeldOut(_in_order(models, targets), {patient: 0 for patient in patients if patient not in seen})


def _in_order(models: list[FoldModel], targets: Sequence[str]) -> list[FoldModel]:
    rank = {name: at for at, name in enumerate(targets)}
    return sorted(models, key=lambda model: rank.get(model.target, len(rank)))


def write_held_out(held_out: HeldOut, path: Path) -> None:
    HELD_OUT.write(path, held_out.models, asdict(FoldStamp(held_out.fold_of)))


def read_held_out(path: Path) -> HeldOut:
    return HeldOut(HELD_OUT.rows(path), HELD_OUT.stamp(path, FoldStamp).fold_of)
