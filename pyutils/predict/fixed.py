"""Predictions that were made elsewhere, by a saved model or by another tool, as the benchmark's tests take them."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from pyutils.predict.calibration import RISK_GROUPS, called, thirds
from pyutils.predict.competitor import Competitor
from pyutils.predict.control_set import ControlSet
from pyutils.predict.endpoints import CrossValidated
from pyutils.predict.ensemble import Ensemble
from pyutils.predict.permutation_test import PermutationTest
from pyutils.predict.predictions import Predictions
from pyutils.predict.study import Study

AUDITED = "predictions"


@dataclass(frozen=True)
class Unchanging:
    """Predictions that no target changes."""

    predicted: np.ndarray

    def predict(self, targets: np.ndarray, together: int = 1) -> np.ndarray:
        return np.tile(self.predicted, targets.shape[1] // together)


@dataclass(frozen=True)
class FixedCompetitor(Competitor):
    """Its `values` are the `source`'s, of the patients who are to be scored."""

    source: Predictions = field(kw_only=True)
    study: Study = field(kw_only=True)

    @property
    def takes_any_folds(self) -> bool:
        return False

    def fit(self, patients: list[str], folds: np.ndarray, threads: int = 1) -> CrossValidated:
        return Unchanging(self.source.among(patients, self.study)[1])

    def calibrated(self, predictions: Predictions, study: Study) -> Predictions:
        """With the probabilities and calls that they came with."""
        return replace(self.source, values=self.source.values.loc[predictions.patients])


@dataclass(frozen=True)
class FixedModel(Ensemble):
    """Of one `FixedCompetitor`. Only the adjusted tests fit anything: a slope."""

    def _test(self, controls: ControlSet) -> PermutationTest:
        if controls.families:
            return super()._test(controls)
        return PermutationTest(self.encoders[0].fit(controls.patients, self.study.folds[controls.patients].to_numpy()))


def audited(target: str, study: Study) -> Predictions:
    """Another tool's. Scores of classes are its probabilities if they all lie between 0 and 1."""
    labels = study.classes[target] if len(study.classes.get(target, ())) > 2 else [""]
    values = study.audited[[f"{target}={label}" if label else target for label in labels]].dropna()
    predictions = Predictions(target, AUDITED, values.set_axis(labels, axis=1))
    scores = values.to_numpy()
    if target in study.events:
        return replace(predictions, calls=pd.Series(called(scores, thirds(scores), RISK_GROUPS), values.index))
    names = study.class_names(target, predictions.patients)
    if (len(labels) == 1 and len(names) != 2) or ((scores < 0) | (scores > 1)).any():
        return predictions
    # The likeliest class is called, as STAMP and CLAM do.
    calls = pd.Series(called(scores, np.full(len(labels), 0.5), names), values.index)
    predictions = replace(predictions, probabilities=predictions.values, calls=calls)
    return replace(predictions, positive=names[1], threshold=0.5) if len(labels) == 1 else predictions
