"""The second way to predictions: models that were fitted on a whole cohort, and meet another as they are."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import add
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd

from pyutils.cohort.targets import MIN_PATIENTS
from pyutils.pooling.patients import check_same_recipe
from pyutils.predict.calibration import Calibration
from pyutils.predict.competitor import Competitor, by_patients
from pyutils.predict.predictions import Predictions
from pyutils.predict.study import Study, rows_of
from pyutils.stats.ridge import LinearModel, WholeRidge
from pyutils.store.recognition import recognised
from pyutils.tables.features import Recipe
from pyutils.tables.parquet import Table
from pyutils.tables.table_set import Tables


@dataclass(frozen=True, kw_only=True)
class SavedFit:
    """Of one encoder, for one target or one of its several classes."""

    target: str
    features: str
    fit: LinearModel
    recipe: str  # of the features, as JSON
    genes: Sequence[str] | None
    classes: Sequence[str] | None
    class_: str | None
    kind: str | None


@dataclass(frozen=True, kw_only=True)
class FittedValue:
    target: str
    features: str
    patient_id: str
    predicted: float
    class_: str | None


@dataclass(frozen=True)
class SavedCalibration:
    """Of the mean prediction of those `encoders`."""

    target: str
    encoders: Sequence[str]
    calibration: Calibration


@dataclass
class SavedTables(Tables):
    models: Sequence[SavedFit] = ()
    fitted: Annotated[pd.DataFrame, FittedValue] = field(default_factory=pd.DataFrame)
    calibrations: Sequence[SavedCalibration] = ()


@dataclass(frozen=True)
class TrainedOn:
    """Patients, and the target and features of each model that was fitted on just them."""

    patients: list[str]
    models: list[tuple[str, str]]


@dataclass(frozen=True)
class FittedStamp:
    """In `models/`, the table `fitted` has no rows, and this in their place."""

    trained_on: Sequence[TrainedOn] = ()


FITTED = Table("fitted", FittedValue)


@dataclass(frozen=True)
class Model:
    """One encoder's, of one target."""

    target: str
    features: str
    fits: Sequence[SavedFit]
    patients: frozenset[str]  # whom it was fitted on, also by their ids in the new cohort

    def predict(self, values: pd.DataFrame, recipe: Recipe) -> Predictions:
        check_same_recipe(self.features, json.loads(self.fits[0].recipe), recipe)
        columns = {row.class_ or "": row.fit.predict(values.to_numpy(float)) for row in self.fits}
        return Predictions(self.target, self.features, pd.DataFrame(columns, values.index))


def fit_models(
    encoders: Sequence[Competitor],
    study: Study,
    recipes: Mapping[str, Recipe],
    held_out: Sequence[Predictions] = (),
) -> SavedTables:
    """Each encoder's models. The `held_out` predictions of their average give its calibration."""
    models, fitted, left_out = [], [], defaultdict[str, dict[str, pd.DataFrame]](dict)
    for encoder in encoders:
        for rows, values, unseen in _fits(encoder, study, json.dumps(recipes[encoder.features], sort_keys=True)):
            models += rows
            fitted.append(values)
            left_out[rows[0].target][encoder.features] = unseen
    calibrations, names = [], [encoder.features for encoder in encoders]
    for predictions in held_out:
        unseen = [
            left_out[predictions.target][name].loc[predictions.patients, predictions.values.columns] for name in names
        ]
        if calibration := _on_scale_of(predictions, sum(unseen) / len(unseen)).calibration(study):
            calibrations.append(SavedCalibration(predictions.target, names, calibration))
    return SavedTables(models, pd.concat(fitted or [pd.DataFrame()], ignore_index=True), calibrations)


def _fits(
    encoder: Competitor, study: Study, recipe: str
) -> Iterator[tuple[list[SavedFit], pd.DataFrame, pd.DataFrame]]:
    """For each target: its rows of `models` and of `fitted`, and what it would predict of each patient without them."""
    for patients, targets in by_patients(study, encoder.values):
        if len(patients) < MIN_PATIENTS:
            continue
        values = rows_of(encoder.values, patients)
        ridge = WholeRidge(values, components=encoder.components)
        for target, endpoint in study.endpoints(targets, patients).items():
            response = endpoint.learned_from(np.ones(len(patients), bool))
            fits = dict(zip(endpoint.labels, ridge.fit(response, len(endpoint.labels)), strict=True))
            rows = [
                SavedFit(
                    target=target,
                    features=encoder.features,
                    fit=fit,
                    recipe=recipe,
                    genes=study.genes.get(target),
                    classes=study.classes.get(target),
                    class_=label,
                    kind=endpoint.kind,
                )
                for label, fit in fits.items()
            ]
            cell = {"target": target, "features": encoder.features, "patient_id": patients}
            fitted = [
                pd.DataFrame(cell | {"predicted": fit.predict(values), "class": label}) for label, fit in fits.items()
            ]
            unseen = ridge.left_out(response, rows[0].fit.penalty) + response.mean(axis=0)
            yield rows, pd.concat(fitted), Predictions.of(target, encoder.features, patients, endpoint, unseen).values


def _on_scale_of(held_out: Predictions, saved: pd.DataFrame) -> Predictions:
    """The folds' models shrink more or less than the saved one, so their scores are given its mean and spread."""
    scores = held_out.values - held_out.values.mean()
    return replace(held_out, values=saved.mean() + (scores / scores.std()).fillna(0) * saved.std())


def read_models(folder: Path, means: Sequence[Path] = ()) -> list[Model]:
    """A finished run's. Those whom they were fitted on are looked for among the patients of the `means`."""
    saved, fits = SavedTables.read(folder, "models", "fitted"), defaultdict(list)
    for row in saved.models:
        fits[row.target, row.features].append(row)
    training = saved.fitted.groupby(["target", "features"])["patient_id"].agg(frozenset).to_dict()
    for group in FITTED.stamp(folder / "fitted.parquet", FittedStamp).trained_on:
        training |= dict.fromkeys(group.models, frozenset(group.patients))
    seen = {patients: frozenset(recognised(patients, means)) for patients in set(training.values())}
    return [Model(*key, rows, seen[training[key]]) for key, rows in fits.items()]


def served(each: Sequence[Predictions], saved: SavedCalibration | None) -> Predictions:
    """The mean of the encoders' predictions of one target. The calibration is for all of its encoders, or for none."""
    names, total = [predictions.features for predictions in each], reduce(add, (one.values for one in each))
    values = total.dropna(how="all").dropna(axis=1) / len(each)
    mean = Predictions(each[0].target, "+".join(names), values)
    if not saved or list(saved.encoders) != names:
        return mean
    if mean.values.shape[1] > 1:
        mean = replace(mean, values=mean.values[list(saved.calibration.calls)])
    return mean.calibrated(saved.calibration)
