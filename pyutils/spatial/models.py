"""The models that a slide's spots are compared with. None was fitted to that slide's patient, unless it says so."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from pyutils.cohort.targets import MIN_PATIENTS
from pyutils.predict.competitor import by_patients
from pyutils.predict.saved import Model
from pyutils.predict.study import Study
from pyutils.stats.ridge import LinearModel, WholeRidge

SEEN = "nothing: the saved model was fitted on a patient of this id or slide"


@dataclass(frozen=True)
class Models:
    """Of the targets that are made of genes."""

    held_out: str
    by_target: dict[str, LinearModel] = field(default_factory=dict)
    genes: Mapping[str, Sequence[str]] = field(default_factory=dict)


def saved_models(saved: Sequence[Model], encoder: str, patient: str) -> Models:
    rows = [model.fits[0] for model in saved if model.features == encoder]
    genes = {row.target: row.genes for row in rows if row.genes}
    seen = any(patient in model.patients for model in saved)
    return Models(SEEN if seen else "cohort", {row.target: row.fit for row in rows if row.genes}, genes)


def refitted_models(study: Study, means: pd.DataFrame, *, fold: int | None, site: str | None) -> Models:
    """On the study's patients who are in neither that fold nor that site."""
    gone = {*study.folds.index[study.folds == fold], *study.sites.index[study.sites == site]}
    models = Models("site" if site else "patient" if fold is None else "fold", genes=study.genes)
    for patients, names in by_patients(study, means[~means.index.isin(gone)]):
        if len(patients) >= MIN_PATIENTS and (names := [name for name in names if name in study.genes]):
            ridge = WholeRidge(means.loc[patients].to_numpy(float), components=study.components)
            models.by_target.update(
                zip(names, ridge.fit(study.targets.loc[patients, names].to_numpy(float)), strict=True)
            )
    return models
