"""From a score to a probability and a call. All of it is fixed in training."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from pyutils.predict.endpoints import Endpoint, Survival
from pyutils.stats.censored import PENALTY
from pyutils.stats.cox import CoxModel
from pyutils.stats.logistic import fit_logistic

RISK_GROUPS = ("low risk", "middle risk", "high risk")
# For one standard deviation. A score that went the wrong way in training gives everyone nearly one probability.
LEAST_SLOPE = 1e-3
# A log hazard past this makes an event certain.
CERTAIN = 30


@dataclass(frozen=True)
class Calibration:
    """A line for each column of scores, which gives the log odds of its class, or the log hazard by the `horizon`."""

    calls: Sequence[str]  # two classes, several, or the risk groups
    intercepts: np.ndarray
    slopes: np.ndarray
    # Probabilities: each class's share of the training patients, or those that cut them into thirds of risk.
    thresholds: np.ndarray
    horizon: float | None = None

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """`(patients, columns)`, of each class or of an event by the horizon."""
        line = self.intercepts + self.slopes * scores
        if self.horizon is not None:
            return np.asarray(-np.expm1(-np.exp(line.clip(max=CERTAIN))))
        odds = expit(line)
        return np.asarray(odds / odds.sum(axis=1, keepdims=True) if odds.shape[1] > 1 else odds)

    def called(self, scores: np.ndarray) -> np.ndarray:
        return called(self.probabilities(scores), self.thresholds, self.calls)


def called(probabilities: np.ndarray, thresholds: np.ndarray, calls: Sequence[str]) -> np.ndarray:
    """Of several classes, the one that is farthest above its threshold, so that rare classes are called too."""
    if probabilities.shape[1] > 1:
        return np.asarray(np.take(list(calls), np.argmax(probabilities / thresholds, axis=1)))
    return np.asarray(np.take(list(calls), np.searchsorted(thresholds, probabilities[:, 0])))


def thirds(values: np.ndarray) -> np.ndarray:
    """The two cuts, each halfway between two of the values."""
    ordered, places = np.sort(values, axis=None), np.array([1, 2]) * values.size // 3
    return np.asarray(ordered[places - 1] + ordered[places]) / 2


def fit_calibration(endpoint: Endpoint, scores: np.ndarray, calls: Sequence[str], train: np.ndarray) -> Calibration:
    """To the held-out `(patients, columns)` scores of those in the `train` mask, for classes or survival."""
    scores = scores[train]
    centres, spreads = scores.mean(axis=0), np.where(np.ptp(scores, axis=0) > 0, scores.std(axis=0), 1)
    standardised = (scores - centres) / spreads
    if isinstance(endpoint, Survival):
        return _of_survival(endpoint.values[train], endpoint.events[train], standardised, centres, spreads)
    flags = endpoint.positive[train]
    intercepts, slopes = np.transpose([_line(*pair) for pair in zip(standardised.T, flags.T, strict=True)])
    shares = flags.mean(axis=0).clip(0.5 / len(flags))
    return Calibration(calls, intercepts - slopes * centres / spreads, slopes / spreads, shares)


def _line(scores: np.ndarray, flags: np.ndarray) -> tuple[float, float]:
    ones = np.ones((len(scores), 1))
    slope = max(fit_logistic(np.column_stack([ones, scores]), flags, penalty=PENALTY).coefficients[1], LEAST_SLOPE)
    # With no penalty where that is possible, so that the mean probability is the share of the class.
    penalty = 0 if np.ptp(flags.astype(int)) else PENALTY
    return fit_logistic(ones, flags, offset=slope * scores, penalty=penalty).coefficients[0], slope


def _of_survival(
    time: np.ndarray, event: np.ndarray, scores: np.ndarray, centres: np.ndarray, spreads: np.ndarray
) -> Calibration:
    """A Cox model, with Breslow's baseline at the median time of an event."""
    slopes = CoxModel(time, event, scores).fit(penalty=PENALTY).clip(LEAST_SLOPE)
    hazards, horizon = np.exp(scores @ slopes), float(f"{np.median(time[event] if event.any() else time):.2g}")
    at_risk = (time >= time[event & (time <= horizon), None]) @ hazards
    # With no event by then, as if there had been half of one.
    baseline = np.sum(1 / at_risk) or 0.5 / hazards.sum()
    cuts = thirds(-np.expm1(-baseline * hazards))
    return Calibration(RISK_GROUPS, np.log(baseline) - slopes * centres / spreads, slopes / spreads, cuts, horizon)
