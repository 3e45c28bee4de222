"""How good some predictions are, and how far from chance."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, TypeVar

import numpy as np

from pyutils.predict.endpoints import Endpoint, Survival
from pyutils.predict.permutation_test import PermutationResult
from pyutils.predict.study import Study
from pyutils.stats.bootstrap import (
    estimate,
    percentile_interval,
    resample_counts,
    resampled_auc,
    resampled_rho,
    with_original,
)
from pyutils.stats.censored import concordance
from pyutils.stats.correlation import rho
from pyutils.stats.estimate import Estimate
from pyutils.stats.multiplicity import benjamini_hochberg, holm
from pyutils.stats.paired import widened
from pyutils.stats.permutation import p_value

# Any record with a field `test: Significance | None`.
Tested = TypeVar("Tested", bound=Any)


@dataclass(frozen=True)
class Measures:
    """Classes have an AUC beside ρ, and survival a C-index."""

    rho: Annotated[Estimate | None, "ci"] = None
    auc: Estimate | None = None
    c_index: Annotated[Estimate | None, "c"] = None

    @property
    def name(self) -> str:
        """Of the one that readers expect."""
        return "c_index" if self.c_index else "auc" if self.auc else "rho"

    @property
    def main(self) -> Estimate:
        return self.c_index or self.auc or self.rho or Estimate(np.nan)

    @property
    def chance(self) -> float:
        return 0 if self.name == "rho" else 0.5

    @property
    def standing(self) -> float:
        """Lower for a better score. An AUC or a C-index is stretched to run from 0 to 1, as ρ does."""
        return (self.chance - self.main.value) / (1 - self.chance)


@dataclass(frozen=True)
class Significance:
    """A test is far from significant until it has been `corrected` for the others."""

    p: float
    p_holm: float = 1
    q: float = 1  # the false discovery rate
    p_at_floor: bool = False  # whether no permutation reached the score

    @classmethod
    def of(cls, statistic: float, null: np.ndarray) -> "Significance":
        return cls(p := p_value(statistic, null), p_at_floor=p == 1 / (1 + len(null)))


@dataclass(frozen=True)
class NullSummary:
    statistic: float  # what the null is of
    permutations: int
    null_mean: float
    null_q95: float

    @classmethod
    def of(cls, result: PermutationResult) -> "NullSummary":
        return cls(result.statistic, len(null := result.null), float(null.mean()), float(np.quantile(null, 0.95)))


@dataclass(frozen=True)
class TwoClasses:
    """Its sensitivity is that of the lowest threshold that has the `specificity` among these same patients."""

    positive: str
    prevalence: float
    average_precision: float
    sensitivity: float
    specificity: float


def measured(endpoint: Endpoint, predicted: np.ndarray, *, seed: int, clusters: np.ndarray | None = None) -> Measures:
    """With intervals from resampling the patients, or whole `clusters` of them."""
    counts, ranked = resample_counts(len(predicted), seed=seed, clusters=clusters), endpoint.ranked
    interval = percentile_interval(resampled_rho(predicted, endpoint.response, counts, ranked=ranked))
    measures = {"rho": Estimate(rho(predicted, endpoint.response, ranked=ranked), *interval)}
    if endpoint.measure != "rho":
        measures[endpoint.measure] = estimate(resampled(endpoint.measure, endpoint, predicted, with_original(counts)))
    return Measures(**measures)


def resampled(measure: str, endpoint: Endpoint, predicted: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """That measure in each row of `(resamples, patients)` counts. In an AUC, each class weighs as its patients."""
    if isinstance(endpoint, Survival):
        return concordance(endpoint.values, endpoint.events, predicted[:, 0], counts)
    if measure == "rho":
        return resampled_rho(predicted, endpoint.response, counts)
    areas = [resampled_auc(*pair, counts) for pair in zip(predicted.T, endpoint.positive.T, strict=True)]
    return np.asarray(np.average(areas, axis=0, weights=endpoint.positive.sum(axis=0)))


def gain(endpoint: Endpoint, predicted: np.ndarray, baseline: np.ndarray, *, seed: int) -> Estimate:
    """The paired difference, in the measure that readers expect."""
    counts = with_original(resample_counts(len(predicted), seed=seed))
    ours, theirs = (resampled(endpoint.measure, endpoint, scores, counts) for scores in (predicted, baseline))
    return widened(ours[0] - theirs[0], ours[1:] - theirs[1:])


def two_classes(study: Study, target: str, endpoint: Endpoint, predicted: np.ndarray) -> TwoClasses | None:
    if endpoint.kind != "number" or not endpoint.is_flags:
        return None
    # It takes a second to import, and only classes need it.
    from sklearn.metrics import average_precision_score, roc_curve

    positive, scores = endpoint.positive[:, 0], predicted[:, 0]
    false, true, _ = roc_curve(positive, scores, drop_intermediate=False)
    return TwoClasses(
        positive=study.classes.get(target, [f"{endpoint.values.max():g}"])[-1],
        prevalence=positive.mean(),
        average_precision=average_precision_score(positive, scores),
        sensitivity=true[false <= 1 - study.specificity + 1e-12].max(),
        specificity=study.specificity,
    )


def corrected(rows: Sequence[Tested], family: Callable[[Tested], Hashable] = lambda row: None) -> list[Tested]:
    """The same rows, each with its test corrected among those of its family."""
    rows, families = list(rows), defaultdict(list)
    for at in (at for at, row in enumerate(rows) if row.test):
        families[family(rows[at])].append(at)
    for members in families.values():
        p = np.array([rows[at].test.p for at in members])
        for at, strict, q in zip(members, holm(p).tolist(), benjamini_hochberg(p).tolist(), strict=True):
            rows[at] = replace(rows[at], test=replace(rows[at].test, p_holm=strict, q=q))
    return rows
