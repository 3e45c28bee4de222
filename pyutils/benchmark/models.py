"""Models fitted on the whole cohort, and their use on another with nothing fitted again."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pyutils.benchmark.endpoints import Fixed
from pyutils.benchmark.harness import Competitor, by_patients, evaluated
from pyutils.benchmark.questions import Question
from pyutils.benchmark.selection import add_holm
from pyutils.benchmark.study import Study, rows_of
from pyutils.benchmark.tables import TABLES, Findings, findings, read_findings
from pyutils.cohort.targets import MIN_PATIENTS
from pyutils.pooling.patients import check_same_recipe
from pyutils.stats.ridge import LinearModel, WholeRidge
from pyutils.store.recognition import recognised
from pyutils.tables.parquet import Row, stamp_of

# By encoder: its `(patients, dimensions)` values and their recipe.
Representations = Mapping[str, tuple[pd.DataFrame, Mapping[str, Any]]]


def fit_models(embedding: Competitor, study: Study, *, recipe: Mapping[str, Any]) -> Findings:
    found = findings()
    for patients, names in by_patients(study, embedding.values):
        if len(patients) < MIN_PATIENTS:
            continue
        values = rows_of(embedding.values, patients)
        ridge = WholeRidge(values, components=embedding.components)
        for name in names:
            endpoint = study.endpoint(name, patients)
            meaning = {key: study.provenance.get(key, {}).get(name) for key in ("genes", "classes")}
            meaning |= {"kind": endpoint.kind, "recipe": json.dumps(recipe, sort_keys=True)}
            for label, model in zip(endpoint.labels, ridge.fit(endpoint.response, len(endpoint.labels)), strict=True):
                cell = {"target": name, "features": embedding.features, "class": label}
                found["models"].append(cell | asdict(model) | meaning)
                fitted = zip(patients, model.predict(values), strict=True)
                found["fitted"] += [cell | {"patient_id": patient, "predicted": value} for patient, value in fitted]
    return found


def read_saved(folder: Path, means: Sequence[Path] = ()) -> list[Row]:
    """A finished run's models, each with the `patients` whom it was fitted on, also by their ids in the `means`."""
    saved, training = read_findings(folder, without=set(TABLES) - {"models", "fitted"}), defaultdict(list)
    for row in saved["fitted"]:
        training[row["target"], row["features"]].append(row["patient_id"])
    for group in stamp_of(folder / "fitted.parquet").get("trained_on", ()):
        training.update((tuple(model), group["patients"]) for model in group["models"])
    known = {patients: recognised(patients, means) for patients in set(map(tuple, training.values()))}
    return [row | {"patients": known[tuple(training[row["target"], row["features"]])]} for row in saved["models"]]


def apply_models(saved: list[Row], representations: Representations, study: Study) -> Findings:
    """Predict for every patient with what `read_saved` gives. Those whom a model was fitted on are not evaluated."""
    found, models = findings(), defaultdict(list)
    for row in saved:
        models[row["target"], row["features"]].append(row)
    for (target, features), rows in models.items():
        cell = {"target": target, "features": features}
        if features not in representations:
            found["applied_scores"].append(cell | {"n": 0, "reason": "this cohort has no features from this encoder"})
            continue
        values, recipe = representations[features]
        check_same_recipe(features, json.loads(rows[0]["recipe"]), recipe)
        array, seen = values.to_numpy(float), set(rows[0]["patients"])
        predicted = {row.get("class"): pd.Series(LinearModel.of(row).predict(array), values.index) for row in rows}
        known = _known(study, target, predicted)
        truths = _truths(study, target, known, list(predicted))
        found["applied_predictions"] += [
            cell
            | {"class": label, "patient_id": patient, "predicted": value, "in_training": patient in seen}
            | truths.get((patient, label), {"observed": None})
            for label, column in predicted.items()
            for patient, value in column.items()
        ]
        found["applied_scores"].append(cell | _evaluate(study, target, predicted, known, seen))
    add_holm(found["applied_scores"])
    return found


def _known(study: Study, target: str, predicted: Mapping[str | None, pd.Series]) -> list[str]:
    """The patients who have a prediction and a measured value, which for classes is one that has a model."""
    if target not in study.targets:
        return []
    values = study.targets[target].reindex(next(iter(predicted.values())).index).dropna()
    if None not in predicted:
        values = values[[study.classes[target][int(code)] in predicted for code in values]]
    return sorted(values.index)


def _truths(study: Study, target: str, known: list[str], labels: list[str | None]) -> dict[tuple[str, str | None], Row]:
    if not known:
        return {}
    endpoint = study.endpoint(target, known)
    absent = {(patient, label): {"observed": 0.0} for patient in known for label in labels}
    return absent | {
        (patient, label): row
        for at, label in enumerate(endpoint.labels)
        for patient, row in zip(known, endpoint.observed(at), strict=True)
    }


def _evaluate(
    study: Study, target: str, predicted: Mapping[str | None, pd.Series], known: list[str], seen: set[str]
) -> Row:
    new = [patient for patient in known if patient not in seen]
    left_out = (
        f"{len(known) - len(new)} patients have an id or a slide that the model was fitted on, and are not evaluated"
    )
    note = left_out if len(new) < len(known) else None
    if len(new) < MIN_PATIENTS or not (endpoint := study.endpoint(target, new)).varies:
        return {"n": len(new), "reason": note or f"{MIN_PATIENTS} patients need a measured value, which must vary"}
    columns = np.column_stack([predicted[label][new] for label in endpoint.labels])
    answer = Question(Fixed(columns)).answer(endpoint, study)
    return evaluated(endpoint, columns, answer, seed=study.seed) | {"reason": note, "kind": endpoint.kind}
