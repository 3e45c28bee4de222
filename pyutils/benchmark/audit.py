"""Another tool's predictions, through the same scores, controls and gates as an embedding."""

from dataclasses import dataclass, field

import numpy as np

from pyutils.benchmark.competitors import score_encoder
from pyutils.benchmark.endpoints import CrossValidated, Fixed
from pyutils.benchmark.ensemble import Ensemble
from pyutils.benchmark.harness import Competitor
from pyutils.benchmark.judged import score_model
from pyutils.benchmark.study import Study
from pyutils.benchmark.tables import Findings, findings

NAME = "predictions"


@dataclass(frozen=True)
class Audited(Competitor):
    """The predictions of the one target of a `study`. Only the adjusted tests fit anything: a slope."""

    study: Study = field(kw_only=True)
    is_fixed = True

    def fit(self, patients: list[str], folds: np.ndarray) -> CrossValidated:
        (target,) = self.study.targets
        labels = self.study.endpoint(target, patients).labels
        return Fixed(self.values.loc[patients, [f"{target}={own}" if own else target for own in labels]].to_numpy())


def score_audited(study: Study) -> Findings:
    parts = []
    for target in study.targets:
        several = study.classes[target] if len(study.classes.get(target, ())) > 2 else ()
        values, own = (
            study.audited[[f"{target}={label}" for label in several] or [target]].dropna(),
            study.only([target]),
        )
        audited = Audited(NAME, values, "primary", model="given", study=own)
        parts += [score_encoder(audited, own), score_model(Ensemble([audited]), own)]
    return findings(*parts)
