"""The kinds of target. Each becomes columns of numbers that ridge regression predicts, and has its own measure."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Protocol

import numpy as np

from pyutils.stats.bootstrap import percentile_interval, resampled_auc
from pyutils.stats.censored import FollowUp, concordance
from pyutils.stats.correlation import auc, column_ranks, pearson
from pyutils.tables.parquet import Row


class CrossValidated(Protocol):
    def predict(self, targets: np.ndarray, together: int = 1) -> np.ndarray:
        """Out-of-fold predictions for `(patients, targets)`. Each run of `together` columns is one target's."""


def predict(model: CrossValidated, targets: np.ndarray, together: int = 1) -> np.ndarray:
    """A decoder that is never given classes need not know of `together`."""
    return model.predict(targets) if together == 1 else model.predict(targets, together)


@dataclass(frozen=True)
class Fixed:
    """Predictions that no target changes."""

    predicted: np.ndarray

    def predict(self, targets: np.ndarray, together: int = 1) -> np.ndarray:
        return np.tile(self.predicted, targets.shape[1] // together)


@dataclass(frozen=True)
class Endpoint:
    """A number, or two classes as 0 and 1, for some patients. Predictions are shaped as `response`."""

    values: np.ndarray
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

    def predict(self, model: CrossValidated, folds: np.ndarray) -> np.ndarray:
        return predict(model, self.response, len(self.labels))

    def training_response(self, train: np.ndarray) -> np.ndarray:
        """What a model of the patients in the `train` mask is fitted to."""
        return np.asarray(self.response[train])

    @cached_property
    def is_flags(self) -> bool:
        """Whether each column says who is in a class."""
        return len(np.unique(self.response)) == 2

    def as_scored(self, predicted: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The columns whose Pearson correlation is its ρ. `truth` may be what some controls leave of the response.

        What they leave of flags is not ranked. Ranks would blow up the small differences within a class.
        """
        if not self.ranked:
            return predicted, truth
        return column_ranks(predicted), truth if self.is_flags else column_ranks(truth)

    def statistic(self, predicted: np.ndarray, truth: np.ndarray, *, adjusted: bool) -> np.ndarray:
        """For each column. What is tested is their mean."""
        return pearson(*self.as_scored(predicted, truth))

    def measures(self, predicted: np.ndarray, counts: np.ndarray) -> Row:
        """What is reported besides ρ, with intervals from `(resamples, patients)` counts."""
        return area_under_curve(predicted, self.response == self.response.max(), counts) if self.is_flags else {}

    def observed(self, column: int) -> list[Row]:
        """Each patient's truth, as the table of predictions has it."""
        return [{"observed": value, "class": self.labels[column]} for value in self.response[:, column].tolist()]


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
        return self._residuals(np.ones(len(self.values), bool))[:, None]

    def predict(self, model: CrossValidated, folds: np.ndarray) -> np.ndarray:
        """A risk score. The residuals that it is trained on are worked out without the test fold."""
        numbers, fold = np.unique(folds, return_inverse=True)
        by_fold = model.predict(np.column_stack([self._residuals(folds != number) for number in numbers]))
        return np.take_along_axis(by_fold, fold[:, None], axis=1)

    def training_response(self, train: np.ndarray) -> np.ndarray:
        return np.asarray(self._residuals(train)[train, None])

    def measures(self, predicted: np.ndarray, counts: np.ndarray) -> Row:
        c_index, resampled = self.concordance(predicted[:, 0], counts)
        return {"c_index": c_index} | dict(zip(("c_low", "c_high"), percentile_interval(resampled), strict=True))

    def concordance(self, risk: np.ndarray, counts: np.ndarray) -> tuple[float, np.ndarray]:
        """Harrell's C, and the same in each resample."""
        found = concordance(self.values, self.events, risk, np.vstack([np.ones_like(counts[:1]), counts]))
        return float(found[0]), found[1:]

    def observed(self, column: int) -> list[Row]:
        pairs = zip(self.values.tolist(), self.events.tolist(), strict=True)
        return [{"observed": time, "event": event, "class": None} for time, event in pairs]

    def _residuals(self, train: np.ndarray) -> np.ndarray:
        """0 outside the `train` mask."""
        residuals = np.zeros(len(train))
        residuals[train] = self.follow_up.of(train).residuals()
        return residuals


def area_under_curve(predicted: np.ndarray, positive: np.ndarray, counts: np.ndarray) -> Row:
    """The mean over the columns of `(patients, classes)`, with its interval. Each class weighs as its patients."""
    resampled = [resampled_auc(scores, flags, counts) for scores, flags in zip(predicted.T, positive.T, strict=True)]
    low, high = percentile_interval(np.average(resampled, axis=0, weights=(sizes := positive.sum(axis=0))))
    return {"auc": float(np.average(auc(predicted, positive), weights=sizes)), "auc_low": low, "auc_high": high}


def two_class_measures(predicted: np.ndarray, positive: np.ndarray, *, specificity: float) -> Row:
    """For `(patients,)` scores and flags. Sensitivity is that of the lowest threshold that has the `specificity`."""
    # It takes a second to import, and only classes need it.
    from sklearn.metrics import average_precision_score, roc_curve

    false, true, _ = roc_curve(positive, predicted, drop_intermediate=False)
    return {
        "prevalence": positive.mean(),
        "average_precision": average_precision_score(positive, predicted),
        "specificity": specificity,
        "sensitivity": true[false <= 1 - specificity + 1e-12].max(),
    }
