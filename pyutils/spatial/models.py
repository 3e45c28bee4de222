"""The models that a slide's spots are compared with. None was fitted to that slide's patient, unless it says so."""

from dataclasses import dataclass, field

import pandas as pd

from pyutils.benchmark.harness import by_patients
from pyutils.benchmark.study import Study
from pyutils.cohort.targets import MIN_PATIENTS
from pyutils.stats.ridge import LinearModel, WholeRidge
from pyutils.tables.parquet import Row

SEEN = "nothing: the saved model was fitted on a patient of this id or slide"


@dataclass(frozen=True)
class Models:
    """Of the targets that are made of genes."""

    held_out: str
    by_target: dict[str, LinearModel] = field(default_factory=dict)
    genes: dict[str, list[str]] = field(default_factory=dict)


def saved_models(saved: list[Row], encoder: str, patient: str) -> Models:
    rows = {row["target"]: row for row in saved if row["features"] == encoder and row["genes"]}
    seen = any(patient in row["patients"] for row in saved)
    models = {target: LinearModel.of(row) for target, row in rows.items()}
    return Models(SEEN if seen else "cohort", models, {target: row["genes"] for target, row in rows.items()})


def refitted_models(study: Study, means: pd.DataFrame, *, fold: int | None, site: str | None) -> Models:
    """On the study's patients who are in neither that fold nor that site."""
    gone = {*study.folds.index[study.folds == fold], *study.sites.index[study.sites == site]}
    genes = study.provenance.get("genes", {})
    found = Models("site" if site else "patient" if fold is None else "fold", genes=genes)
    for patients, names in by_patients(study, means[~means.index.isin(gone)]):
        if len(patients) >= MIN_PATIENTS and (names := [name for name in names if name in genes]):
            ridge = WholeRidge(means.loc[patients].to_numpy(float), components=study.components)
            found.by_target.update(
                zip(names, ridge.fit(study.targets.loc[patients, names].to_numpy(float)), strict=True)
            )
    return found
