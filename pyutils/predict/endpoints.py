"""The kinds of target. Each becomes columns of numbers that ridge regression predicts, and has its own measure."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, Protocol

import numpy as np

from pyutils.stats.censored import FollowUp
from pyutils.stats.correlation import auc, column_ranks, pearson


class CrossValidated(Protocol):
    def predict(self, targets: np.ndarray, together: int = 1) -> np.ndarray:
        """Out-of-fold predictions for `(patients, targets)`. Each run of `together` columns is one target's."""


@dataclass(frozen=True)
class Endpoint:
    """A number, or two classes as 0 and 1, for some patients. Predictions are shaped as `response`."""

    values: np.ndarray
    # In place of `training_response`, if a teacher helps.
    lesson: Callable[[np.ndarray], np.ndarray] | None = field(default=None, kw_only=True)
    kind: ClassVar[str] = "number"
    ranked: ClassVar[bool] = True  # whether its ρ is Spearman's, or else Pearson's

    @cached_property
    def response(self) -> np.ndarray:
        """`(patients, columns)`."""
        return self.values[:, None]

    @property
    def labels(self) -> Sequence[str | None]:
        """The class of each column."""
        return [None]

    @property
    def varies(self) -> bool:
        return bool(np.ptp(self.response, axis=0).any())

    @cached_property
    def is_flags(self) -> bool:
        """Whether each column says who is in a class."""
        return len(np.unique(self.response)) == 2

    @property
    def positive(self) -> np.ndarray:
        """Those flags."""
        return np.asarray(self.response == self.response.max())

    @property
    def measure(self) -> str:
        """The score that readers expect."""
        return "auc" if self.is_flags else "rho"

    def predict(self, model: CrossValidated, folds: np.ndarray) -> np.ndarray:
        return model.predict(self.response, len(self.labels))

    def training_response(self, train: np.ndarray) -> np.ndarray:
        """The response of the patients in the `train` mask, worked out from them alone."""
        return np.asarray(self.response[train])

    def learned_from(self, train: np.ndarray) -> np.ndarray:
        """What the verdict's model of those patients is fitted to."""
        return (self.lesson or self.training_response)(train)

    def as_scored(self, predicted: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The columns whose Pearson correlation is its ρ. `truth` may be what some controls leave of the response.

        What they leave of flags is not ranked. Ranks would blow up the small differences within a class.
        """
        if not self.ranked:
            return predicted, truth
        return column_ranks(predicted), truth if self.is_flags else column_ranks(truth)

    def statistic(self, predicted: np.ndarray, truth: np.ndarray, *, adjusted: bool) -> np.ndarray:
        """For each column. What is tested is their mean, by any `weights`."""
        return pearson(*self.as_scored(predicted, truth))

    def weights(self, *, adjusted: bool) -> np.ndarray | None:
        return None


@dataclass(frozen=True)
class Classes(Endpoint):
    """`values` are positions in `names`. Each class that occurs is a column of 0 and 1."""

    names: Sequence[str]
    kind: ClassVar[str] = "classes"

    @cached_property
    def response(self) -> np.ndarray:
        return (self.values[:, None] == np.unique(self.values)).astype(float)

    @cached_property
    def labels(self) -> Sequence[str | None]:
        return [self.names[int(code)] for code in np.unique(self.values)]

    def statistic(self, predicted: np.ndarray, truth: np.ndarray, *, adjusted: bool) -> np.ndarray:
        return pearson(*self.as_scored(predicted, truth)) if adjusted else auc(predicted, truth)

    def weights(self, *, adjusted: bool) -> np.ndarray | None:
        """The AUC that is tested is the one that is reported, in which each class weighs as its patients."""
        return None if adjusted else self.response.sum(axis=0)


@dataclass(frozen=True)
class Survival(Endpoint):
    """`values` are times. The response is the martingale residual, whose ranks would follow the censoring."""

    events: np.ndarray
    strata: np.ndarray | None = None
    kind: ClassVar[str] = "survival"
    ranked: ClassVar[bool] = False

    @property
    def follow_up(self) -> FollowUp:
        return FollowUp(self.values, self.events, self.strata)

    @cached_property
    def response(self) -> np.ndarray:
        return self.follow_up.residuals()[:, None]

    @property
    def measure(self) -> str:
        return "c_index"

    def predict(self, model: CrossValidated, folds: np.ndarray) -> np.ndarray:
        """A risk score. The residuals that it is trained on are worked out without the test fold."""
        numbers, fold = np.unique(folds, return_inverse=True)
        residuals = np.zeros((len(folds), len(numbers)))
        for at, number in enumerate(numbers):
            residuals[folds != number, at] = self.training_response(folds != number)[:, 0]
        return np.take_along_axis(model.predict(residuals), fold[:, None], axis=1)

    def training_response(self, train: np.ndarray) -> np.ndarray:
        return self.follow_up.of(train).residuals()[:, None]
