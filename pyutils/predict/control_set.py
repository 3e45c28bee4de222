"""The controls that a test allows for, and the patients who have them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from pyutils.predict.competitor import Competitor, fewest_trained_on, refusal
from pyutils.predict.permutation_test import PermutationTest
from pyutils.predict.study import Study, rows_of
from pyutils.stats.adjustment import AdjustedRidge, Adjustment, fit_adjustment
from pyutils.tables.families import GATES, Gate

# How many more patients than control columns a training fold must have.
MIN_FREEDOM = 5


@dataclass(frozen=True, eq=False)
class ControlSet:
    """With no `families`, nothing is allowed for."""

    study: Study
    families: list[str]
    patients: list[str]

    @cached_property
    def numeric(self) -> np.ndarray:
        """`(patients, columns)`: all but the site."""
        columns = [rows_of(self.study.controls[family], self.patients) for family in self.families if family != "site"]
        return np.hstack([np.empty((len(self.patients), 0)), *columns])

    @cached_property
    def sites(self) -> np.ndarray | None:
        return self.study.sites[self.patients].to_numpy(str) if "site" in self.families else None

    @cached_property
    def whole(self) -> Adjustment:
        return fit_adjustment(self.numeric, self.sites, np.zeros(len(self.patients), bool))

    @property
    def refusal(self) -> str | None:
        folds = self.study.folds[self.patients].to_numpy()
        if refusal(folds) or fewest_trained_on(folds) - self.whole.basis.shape[1] < MIN_FREEDOM:
            return f"{len(folds)} patients have all of these controls, too few to adjust for them"
        return None

    def test(self, competitors: Sequence[Competitor], draws: Sequence[np.ndarray]) -> PermutationTest:
        """Does their average, over those `draws` of folds, predict what these controls leave?"""
        features = [competitor.arrays(self.patients) for competitor in competitors]
        model = AdjustedRidge(
            features, draws, self.numeric, self.sites, components=competitors[0].components, threads=self.study.threads
        )
        return PermutationTest(model, self.sites, self.whole.unexplained if self.families else None)


def gates_of(target: str, features: pd.DataFrame, study: Study) -> Iterator[tuple[Gate, ControlSet]]:
    """Each gate that has controls of its own, with those and the earlier gates'."""
    families: list[str] = []
    usable = study.controls_of(target)
    for gate in Gate:
        if added := [family for family in GATES[gate] if family in usable]:
            families = [*families, *added]
            patients = study.patients(target, features, *(study.controls[family] for family in families))
            yield gate, ControlSet(study, families, patients)
