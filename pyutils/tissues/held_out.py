"""For each patient, a linear model of each target that was not trained on that patient."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from pyutils.benchmark.harness import by_patients
from pyutils.benchmark.study import Study, rows_of
from pyutils.stats.ridge import WholeRidge, tile_scores
from pyutils.tables.features import SlideFeatures
from pyutils.tables.parquet import Row
from pyutils.tissues.tables import HELD_OUT


@dataclass(frozen=True)
class HeldOut:
    """A patient's models are those of their fold. The best target's come first."""

    models: list[Row]
    fold_of: dict[str, int]

    def of(self, patient: str) -> list[Row]:
        return [row for row in self.models if row["fold"] == self.fold_of.get(patient)]


def fold_models(study: Study, means: pd.DataFrame, targets: Sequence[str]) -> HeldOut:
    """The models that made the benchmark's out-of-fold predictions."""
    models, study = [], study.only(targets)
    for patients, names in by_patients(study, means):
        values, folds = rows_of(means, patients), study.folds[patients].to_numpy()
        for fold in np.unique(folds):
            ridge = WholeRidge(values[train := folds != fold], components=study.components)
            for name in names:
                endpoint = study.endpoint(name, patients)
                fitted = ridge.fit(endpoint.training_response(train), len(endpoint.labels))
                models += [
                    {"target": name, "class": label, "fold": fold, "weights": own.weights, "intercept": own.intercept}
                    for label, own in zip(endpoint.labels, fitted, strict=True)
                ]
    return HeldOut(_in_order(models, targets), {patient: int(fold) for patient, fold in study.folds.items()})


def saved_models(saved: Sequence[Row], patients: Collection[str], targets: Sequence[str]) -> HeldOut:
    """A finished run's, for the `patients` whom none of them was fitted on."""
    seen = {patient for row in saved for patient in row["patients"]}
    models = [{"class": None} | row | {"fold": 0} for row in saved]
    return HeldOut(_in_order(models, targets), {patient: 0 for patient in patients if patient not in seen})


def _in_order(models: list[Row], targets: Sequence[str]) -> list[Row]:
    rank = {name: at for at, name in enumerate(targets)}
    return sorted(models, key=lambda row: rank.get(row["target"], len(rank)))


def write_held_out(held_out: HeldOut, path: Path) -> None:
    HELD_OUT.write(path, held_out.models, {"fold_of": held_out.fold_of})


def read_held_out(path: Path) -> HeldOut:
    table = HELD_OUT.read(path)
    rows, weights = table.drop_columns("weights").to_pylist(), (own.values.to_numpy() for own in table["weights"])
    models = [row | {"weights": own} for row, own in zip(rows, weights, strict=True)]
    return HeldOut(models, HELD_OUT.provenance(path)["fold_of"])


def extreme_tiles(slide: SlideFeatures, models: Sequence[Row]) -> Iterator[Row]:
    """The slide's highest and lowest tile by each model."""
    if not models:
        return
    scores = tile_scores(slide.embeddings, [row["weights"] for row in models], [row["intercept"] for row in models])
    for model, column in zip(models, scores.T, strict=True):
        for end, row in (("highest", column.argmax()), ("lowest", column.argmin())):
            place = {} if slide.corners is None else dict(zip("xy", slide.corners[row], strict=True))
            yield {
                "target": model["target"],
                "class": model["class"],
                "end": end,
                "score": column[row],
                "row": row,
            } | place
