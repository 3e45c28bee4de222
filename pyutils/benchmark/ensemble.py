"""The one model of each target that the verdict is about: ridge, averaged over the encoders and over draws of folds."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from pyutils.benchmark.endpoints import Endpoint
from pyutils.benchmark.given import Given
from pyutils.benchmark.harness import MIN_SITES, Competitor, refusal, site_folds
from pyutils.benchmark.questions import Question
from pyutils.benchmark.settings import fewest_permutations
from pyutils.benchmark.study import Study, rows_of
from pyutils.benchmark.tables import Findings, findings

DRAWS = 5
# A large cohort gets fewer, so that patients times draws stay under this. Its scores vary little from draw to draw.
MOST_DRAWN = 10_000


@dataclass(frozen=True)
class Predictions:
    """One target's, each from models that never saw that patient."""

    target: str
    features: str
    values: pd.DataFrame  # by patient, with a column for each of the endpoint's labels

    @classmethod
    def of(
        cls, target: str, features: str, patients: list[str], endpoint: Endpoint, values: np.ndarray
    ) -> "Predictions":
        return cls(target, features, pd.DataFrame(values, patients, _columns(endpoint)))

    def among(self, patients: Sequence[str], study: Study) -> tuple[Endpoint, np.ndarray]:
        """The truth and the `(patients, columns)` predictions of some of them."""
        endpoint = study.endpoint(self.target, patients)
        return endpoint, rows_of(self.values[_columns(endpoint)], patients)


def _columns(endpoint: Endpoint) -> list[str]:
    return [label or "" for label in endpoint.labels]


@dataclass(frozen=True)
class Ensemble:
    encoders: Sequence[Competitor]
    # The last question, which the next gate often starts from. Only one is kept, since each holds every fold's fit.
    _last: dict[tuple[tuple[str, ...], ...], Question] = field(default_factory=dict, init=False, repr=False)

    @property
    def name(self) -> str:
        return "+".join(encoder.features for encoder in self.encoders)

    @property
    def is_fixed(self) -> bool:
        return self.encoders[0].is_fixed

    @cached_property
    def covered(self) -> pd.DataFrame:
        """A row, with no columns, for each patient who has every encoder."""
        return pd.concat([encoder.values.iloc[:, :0] for encoder in self.encoders], axis=1, join="inner")

    def draws(self, study: Study, patients: list[str]) -> int:
        """Features that were learned on the study's folds are fair to no others."""
        usual = min(DRAWS, max(MOST_DRAWN // len(patients), 1))
        return 1 if self.encoders[0].by_fold else max(usual, study.repeats)

    def question(self, given: Given) -> Question:
        study, patients = given.study, given.patients
        if (key := (tuple(given.families), tuple(patients))) not in self._last:
            self._last.clear()
            if self.is_fixed and not given.families:
                question = Question(self.encoders[0].fit(patients, study.folds[patients].to_numpy()))
            else:
                question = given.question(self.encoders, draws=self.draws(study, patients))
            self._last[key] = replace(question, fewest=fewest_permutations(study.all_targets))
        return self._last[key]

    def on_unseen_sites(self, study: Study, patients: list[str]) -> Question | None:
        """With whole hospitals held out, if there are enough of them."""
        if self.is_fixed or study.sites[patients].nunique() < MIN_SITES:
            return None
        draws = [site_folds(study, patients, draw) for draw in range(self.draws(study, patients))]
        draws = [folds for folds in draws if not refusal(folds)]
        return Given(study, [], patients).question(self.encoders, draws=draws) if draws else None


def averaged(encoders: Sequence[Competitor]) -> tuple[Ensemble, Findings]:
    """Encoders give way, the sparsest first, until half of the patients who have one have them all."""
    kept, found = sorted(encoders, key=lambda encoder: -len(encoder.values)), findings()
    while 2 * len(Ensemble(kept).covered) < len(kept[0].values):
        what = f"{kept.pop().features} in the average of the encoders"
        found["skipped"].append({"what": what, "reason": "too few patients have it and the others"})
    return Ensemble(sorted(kept, key=lambda encoder: encoder.features)), found
