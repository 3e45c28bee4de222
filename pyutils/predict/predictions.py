"""Held-out predictions. However they were made, everything that is said of a model is worked out from these."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pyutils.predict.calibration import Calibration, fit_calibration
from pyutils.predict.endpoints import Endpoint, Survival
from pyutils.predict.study import Study, rows_of


@dataclass(frozen=True)
class Predictions:
    """One target's, each from models that never saw that patient. A number has no probabilities and no calls."""

    target: str
    features: str
    values: pd.DataFrame  # by patient, with a column for each of several classes, or else one that is called ""
    probabilities: pd.DataFrame | None = None  # likewise
    calls: pd.Series | None = None  # by patient: a class or a risk group
    positive: str | None = None  # of two classes, the one that the scores are for
    threshold: float | None = None  # the probability above which that is called
    horizon: float | None = None  # the time that the probabilities of an event are for

    @classmethod
    def of(
        cls, target: str, features: str, patients: Sequence[str], endpoint: Endpoint, values: np.ndarray
    ) -> "Predictions":
        return cls(target, features, pd.DataFrame(values, patients, columns_of(endpoint)))

    @property
    def patients(self) -> list[str]:
        return list(self.values.index)

    def among(self, patients: Sequence[str], study: Study) -> tuple[Endpoint, np.ndarray]:
        """The truth and the `(patients, columns)` predictions of some of them."""
        endpoint = study.endpoint(self.target, patients)
        return endpoint, rows_of(self.values[columns_of(endpoint)], patients)

    def calibrated(self, calibration: Calibration) -> "Predictions":
        scores = self.values.to_numpy()
        has_two_classes = scores.shape[1] == 1 and calibration.horizon is None
        return replace(
            self,
            probabilities=pd.DataFrame(calibration.probabilities(scores), self.values.index, self.values.columns),
            calls=pd.Series(calibration.called(scores), self.values.index),
            positive=calibration.calls[1] if has_two_classes else None,
            threshold=calibration.thresholds[0] if has_two_classes else None,
            horizon=calibration.horizon,
        )

    def calibration(self, study: Study) -> Calibration | None:
        """Fitted to all of the patients."""
        endpoint, scores = self.among(self.patients, study)
        if endpoint.measure == "rho":
            return None
        calls = list(self.values) if endpoint.kind == "classes" else study.class_names(self.target, self.patients)
        return fit_calibration(endpoint, scores, calls, np.ones(len(scores), bool))

    def calibrated_in_folds(self, study: Study) -> "Predictions":
        """Each fold's probabilities and calls come from a calibration that was fitted to the other folds."""
        if not (whole := self.calibration(study)):
            return self
        (endpoint, scores), folds = self.among(self.patients, study), study.folds[self.patients].to_numpy()
        probabilities, calls = np.empty(scores.shape), np.empty(len(scores), object)
        for test in (folds == fold for fold in np.unique(folds)):
            calibration = fit_calibration(endpoint, scores, whole.calls, ~test)
            probabilities[test], calls[test] = calibration.probabilities(scores[test]), calibration.called(scores[test])
        table = pd.DataFrame(probabilities, self.values.index, self.values.columns)
        predictions = replace(self.calibrated(whole), probabilities=table)
        # Risk groups are thirds of the scores, which no outcome has a part in.
        return predictions if self.target in study.events else replace(predictions, calls=pd.Series(calls, table.index))

    def rows(self, study: Study, **further: str | np.ndarray) -> pd.DataFrame:
        """A row for each class and patient, with the columns of `PatientPrediction` and any `further` ones."""
        patients, labels = self.patients, list(self.values)
        observed, events = np.full(self.values.shape, np.nan), np.full(len(patients), None)
        if measured := self.measured(study):
            endpoint, at = study.endpoint(self.target, measured), self.values.index.get_indexer(measured)
            if isinstance(endpoint, Survival):
                observed[at, 0], events[at] = endpoint.values, endpoint.events
            else:
                observed[at] = 0
                observed[np.ix_(at, [labels.index(label) for label in columns_of(endpoint)])] = endpoint.response
        calls = np.full(len(patients), None) if self.calls is None else self.calls[patients].to_numpy()
        probabilities = np.nan * observed if self.probabilities is None else rows_of(self.probabilities, patients)
        of_patient = {"patient_id": np.array(patients, object), "event": events, "call": calls}
        of_class = {"observed": observed, "predicted": self.values.to_numpy(), "probability": probabilities}
        columns = {name: values.ravel("F") for name, values in of_class.items()}
        columns |= {name: np.tile(values, len(labels)) for name, values in of_patient.items()}
        classes = np.repeat(np.array([label or None for label in labels], object), len(patients))
        return pd.DataFrame({"target": self.target, "features": self.features, "class": classes, **columns, **further})

    def measured(self, study: Study) -> list[str]:
        """The patients who have a value to compare with. Of several classes, it must be one that has a score."""
        if self.target not in study.targets:
            return []
        values = study.targets[self.target].reindex(self.values.index).dropna()
        if "" not in self.values:
            values = values[[study.classes[self.target][int(code)] in self.values for code in values]]
        return sorted(values.index)


@dataclass(frozen=True, kw_only=True)
class PatientPrediction:
    target: str
    features: str
    patient_id: str
    observed: float | None  # for survival, the time
    predicted: float
    class_: str | None
    event: bool | None
    probability: float | None
    call: str | None


def columns_of(endpoint: Endpoint) -> list[str]:
    return [label or "" for label in endpoint.labels]
