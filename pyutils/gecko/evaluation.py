"""One fold's predictions, from any method's embeddings. The patient is the unit throughout."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from pyutils.gecko.probes import Probe, draws, logistic_probe, ridge_probe, with_ensemble
from pyutils.gecko.settings import Settings
from pyutils.gecko.tables import SPLIT
from pyutils.stats.ridge import fit_scaling
from pyutils.tables.parquet import Row


@dataclass(frozen=True)
class Split:
    """`scheme` is `evaluation` or `benchmark` for a fold, `all` for the model that is kept, or `applied`."""

    scheme: str
    fold: int
    slides: pd.DataFrame  # by slide: patient_id, train, label
    for_benchmark: bool = False  # whether it holds out one of the benchmark's folds

    @property
    def name(self) -> str:
        return f"{self.scheme}_{self.fold}" if self.scheme in ("evaluation", "benchmark") else self.scheme

    def side(self, *, train: bool) -> pd.DataFrame:
        return self.slides[self.slides["train"] == train]

    def labels(self, *, train: bool) -> pd.Series:
        return self.side(train=train).dropna(subset="label").groupby("patient_id")["label"].first()

    def patients(self, vectors: Mapping[str, np.ndarray], *, train: bool | None = None) -> pd.DataFrame:
        """The mean of each patient's slides, on one side or on both."""
        owners = (self.slides if train is None else self.side(train=train))["patient_id"]
        values = np.array([vectors[slide] for slide in owners.index], float)
        return pd.DataFrame(values, owners.index).groupby(owners).mean()

    def write(self, folder: Path) -> None:
        rows = self.slides.sort_index().reset_index().to_dict("records")
        SPLIT.write(
            folder / f"{self.name}.parquet",
            rows,
            {"scheme": self.scheme, "fold": self.fold, "for_benchmark": self.for_benchmark},
        )


def read_split(path: Path) -> Split:
    about = SPLIT.provenance(path)
    return Split(
        about["scheme"], about["fold"], SPLIT.read(path).to_pandas().set_index("slide_id"), about["for_benchmark"]
    )


def prediction_rows(cell: Row, labels: pd.Series, scores: np.ndarray) -> list[Row]:
    rows = zip(labels.index.to_numpy(object), labels.to_numpy(object), scores, strict=True)
    return [cell | {"patient_id": patient, "label": label, "scores": own} for patient, label, own in rows]


def zero_rows(split: Split, method: str, embedding: str, scores: Mapping[str, np.ndarray]) -> list[Row]:
    """From class scores by slide."""
    if (labels := split.labels(train=False)).empty:
        return []
    cell = {"method": method, "embedding": embedding, "shots": 0, "fold": split.fold, "repeat": 0, "fewest_labels": 0}
    return prediction_rows(cell, labels, split.patients(scores, train=False).loc[labels.index].to_numpy())


@dataclass(frozen=True)
class Probed:
    """What one method's embeddings learn from the labels of a split."""

    probes: dict[str, Probe]  # with all labels, by embedding
    predictions: list[Row]  # of the test side
    evidence: list[Row]  # of the training side, each patient left out in turn


def probe_embeddings(
    split: Split,
    method: str,
    vectors: Mapping[str, Mapping[str, np.ndarray]],
    classes: Sequence[str],
    settings: Settings,
    *,
    saved: Mapping[str, Probe] | None = None,
    few_shots: bool = True,
) -> Probed:
    """From vectors by embedding and slide.

    A second cohort has no training side. Its shots are drawn from its own patients and tested on the rest, and its
    all-label probes are the `saved` ones of the first cohort.
    """
    applied = split.scheme == "applied"
    tested, known = split.labels(train=False), split.labels(train=not applied)
    if known.nunique() < 2:
        return Probed({}, [], [])
    test = {
        name: split.patients(own, train=False).loc[tested.index].to_numpy()
        for name, own in vectors.items()
        if len(tested)
    }
    train = {name: split.patients(own, train=not applied).loc[known.index].to_numpy() for name, own in vectors.items()}
    scalings = {name: fit_scaling(values) for name, values in train.items()}

    def fitted(drawn: pd.Series) -> dict[str, Probe]:
        rows = known.index.get_indexer(drawn.index)
        if settings.probe == "paper":
            return {
                n: logistic_probe(own[rows], drawn, classes, standardise=settings.standardise)
                for n, own in train.items()
            }
        return {name: ridge_probe(own[rows], drawn, classes, scalings[name])[0] for name, own in train.items()}

    def rows_of(cell: Row, labels: pd.Series, scores: Mapping[str, np.ndarray]) -> list[Row]:
        cell = cell | {"method": method, "fold": split.fold}
        return [
            row
            for name, own in with_ensemble(scores).items()
            for row in prediction_rows(cell | {"embedding": name}, labels, own)
        ]

    ridges = {} if applied else {name: ridge_probe(own, known, classes, scalings[name]) for name, own in train.items()}
    whole = (
        dict(saved or {})
        if applied
        else fitted(known)
        if settings.probe == "paper"
        else {n: own[0] for n, own in ridges.items()}
    )
    if tested.empty:
        return Probed(whole, [], [])
    cell: Row = {"shots": None, "repeat": 0, "fewest_labels": None if applied else known.value_counts().min()}
    predictions = rows_of(cell, tested, {name: probe(test[name]) for name, probe in whole.items()})
    for shots, repeat, drawn in draws(known, seed=settings.seed) if few_shots else ():
        if (kept := ~(applied & tested.index.isin(drawn.index))).any():
            cell = {"shots": shots, "repeat": repeat, "fewest_labels": drawn.value_counts().min()}
            predictions += rows_of(
                cell, tested[kept], {name: probe(test[name][kept]) for name, probe in fitted(drawn).items()}
            )
    return Probed(whole, predictions, rows_of({}, known, {name: own[1] for name, own in ridges.items()}))
