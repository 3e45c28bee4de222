"""Anything that predicts the targets from a table of patients, and the folds in which it is tried."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from pyutils.cohort.targets import MIN_PATIENTS
from pyutils.predict.endpoints import CrossValidated
from pyutils.predict.predictions import Predictions
from pyutils.predict.study import Study, rows_of
from pyutils.stats.folds import group_folds, patient_folds
from pyutils.stats.ridge import CrossValidatedRidge, Features

SITE_FOLDS = 5
# Every fold needs a site.
MIN_SITES = SITE_FOLDS
# Up to this many fits are kept, if all their patients times dimensions are within the second, which is 600 MB.
FITS_KEPT, ROOM_FOR_FITS = 4, 10_000_000

# A mean-pooled encoder is primary.
Role = Literal["primary", "control", "variant"]


@dataclass(frozen=True)
class Competitor:
    features: str
    values: pd.DataFrame
    role: Role
    pooling: str = "mean"
    model: str = "ridge"
    components: int | None = None
    decoder: Callable[[np.ndarray, np.ndarray], CrossValidated] | None = None
    by_fold: Mapping[int, pd.DataFrame] | None = None  # in place of `values`, if learned on the study's folds
    untested: str | None = None  # why permuting the target would not be a valid null
    _fits: dict[tuple[tuple[str, ...], bytes], CrossValidated] = field(default_factory=dict, init=False, repr=False)

    @property
    def takes_any_folds(self) -> bool:
        """Features that were learned on the study's folds are fair to no others."""
        return not self.by_fold

    def arrays(self, patients: list[str]) -> Features:
        if self.by_fold:
            return {fold: rows_of(values, patients) for fold, values in self.by_fold.items()}
        return rows_of(self.values, patients)

    def fit(self, patients: list[str], folds: np.ndarray, threads: int = 1) -> CrossValidated:
        """The last few fits are kept, since most tests are of the same patients in the same folds."""
        key = tuple(patients), folds.tobytes()
        if (model := self._fits.pop(key, None)) is None:
            kept = np.clip(ROOM_FOR_FITS // (len(patients) * min(self.values.shape)), 1, FITS_KEPT)
            while len(self._fits) >= kept:
                del self._fits[next(iter(self._fits))]
            if self.decoder:
                model = self.decoder(rows_of(self.values, patients), folds)
            else:
                model = CrossValidatedRidge(self.arrays(patients), folds, components=self.components, threads=threads)
        self._fits[key] = model
        return model

    def calibrated(self, predictions: Predictions, study: Study) -> Predictions:
        """Its own predictions, with probabilities and calls."""
        return predictions.calibrated_in_folds(study)


def by_patients(study: Study, *tables: pd.DataFrame | pd.Series) -> Iterator[tuple[list[str], list[str]]]:
    """Patients, with the targets that exactly they can be scored on. Such targets share one decomposition."""
    groups = defaultdict(list)
    for target in study.targets:
        groups[tuple(study.patients(target, *tables))].append(target)
    return ((list(patients), targets) for patients, targets in groups.items())


def fewest_trained_on(folds: np.ndarray) -> int:
    return int(len(folds) - np.unique(folds, return_counts=True)[1].max())


def refusal(folds: np.ndarray) -> str | None:
    if len(folds) < MIN_PATIENTS:
        return f"only {len(folds)} patients have both these features and this target; {MIN_PATIENTS} are needed"
    if fewest_trained_on(folds) < 3:
        return "nearly all of its patients are in one fold, which leaves too few to train on"
    return None


def site_folds(study: Study, patients: list[str], draw: int = 0) -> np.ndarray:
    """Folds that keep each site whole."""
    return group_folds(study.sites[patients].to_numpy(str), folds=SITE_FOLDS, seed=study.seed, draw=draw)


def fold_draws(study: Study, patients: list[str], count: int) -> list[np.ndarray]:
    """The study's own folds, and then those of further draws that can be used. Folds that the user gave stay alone."""
    draws = [study.folds[patients].to_numpy()]
    for draw in range(1, 1 if study.fixed_folds else count):
        dealt = patient_folds(patients, folds=len(set(draws[0])), seed=study.seed, draw=draw, together=study.twins)
        if not refusal(folds := np.array([dealt[patient] for patient in patients])):
            draws.append(folds)
    return draws
