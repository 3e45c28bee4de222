"""The first way to predictions: ridge, fitted in folds, and averaged over the encoders and over draws of folds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import pandas as pd

from pyutils.predict.competitor import MIN_SITES, Competitor, fold_draws, refusal, site_folds
from pyutils.predict.control_set import ControlSet
from pyutils.predict.endpoints import Endpoint
from pyutils.predict.permutation_test import PermutationTest
from pyutils.predict.predictions import Predictions
from pyutils.predict.settings import fewest_permutations
from pyutils.predict.study import Study

DRAWS = 5
# A large cohort gets fewer, so that patients times draws stay under this. Its scores vary little from draw to draw.
MOST_DRAWN = 10_000


@dataclass(frozen=True)
class Ensemble:
    """The one model of each target that the verdict is about, in a study that knows the same for all its targets."""

    encoders: Sequence[Competitor]
    study: Study
    # The last test, which the next gate often starts from. Only one is kept, since each holds every fold's fit.
    _last: dict[tuple[tuple[str, ...], ...], PermutationTest] = field(default_factory=dict, init=False, repr=False)

    @property
    def name(self) -> str:
        return "+".join(encoder.features for encoder in self.encoders)

    @property
    def can_be_refitted(self) -> bool:
        """In other folds, or to another target."""
        return all(encoder.takes_any_folds for encoder in self.encoders)

    @cached_property
    def covered(self) -> pd.DataFrame:
        return covered_by(self.encoders)

    def draws(self, patients: list[str]) -> int:
        usual = min(DRAWS, max(MOST_DRAWN // len(patients), 1))
        return 1 if self.encoders[0].by_fold else max(usual, self.study.repeats)

    def test(self, controls: ControlSet) -> PermutationTest:
        if (key := (tuple(controls.families), tuple(controls.patients))) not in self._last:
            self._last.clear()
            self._last[key] = replace(self._test(controls), fewest=fewest_permutations(self.study.all_targets))
        return self._last[key]

    def _test(self, controls: ControlSet) -> PermutationTest:
        return controls.test(self.encoders, fold_draws(self.study, controls.patients, self.draws(controls.patients)))

    def predictions(self, endpoints: Mapping[str, Endpoint], patients: list[str]) -> list[Predictions]:
        test = self.test(ControlSet(self.study, [], patients))
        scores = [
            Predictions.of(name, self.name, patients, each, test.held_out(each)[0]) for name, each in endpoints.items()
        ]
        return [self.encoders[0].calibrated(predictions, self.study) for predictions in scores]

    def on_unseen_sites(self, patients: list[str]) -> PermutationTest | None:
        """With whole hospitals held out, if there are enough of them."""
        if not self.can_be_refitted or self.study.sites[patients].nunique() < MIN_SITES:
            return None
        draws = [site_folds(self.study, patients, draw) for draw in range(self.draws(patients))]
        draws = [folds for folds in draws if not refusal(folds)]
        return ControlSet(self.study, [], patients).test(self.encoders, draws) if draws else None


def covered_by(encoders: Sequence[Competitor]) -> pd.DataFrame:
    """A row, with no columns, for each patient who has every encoder."""
    return pd.concat([encoder.values.iloc[:, :0] for encoder in encoders], axis=1, join="inner")


def averaged(encoders: Sequence[Competitor]) -> list[Competitor]:
    """Encoders give way, the sparsest first, until half of the patients who have one have them all."""
    kept = sorted(encoders, key=lambda encoder: -len(encoder.values))
    while 2 * len(covered_by(kept)) < len(kept[0].values):
        kept.pop()
    return sorted(kept, key=lambda encoder: encoder.features)
