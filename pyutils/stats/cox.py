"""Cox regression by Newton's method. The benchmark fits thousands of these, which is too slow with statsmodels."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from pyutils.stats.rank_tests import centred_ranks

# On the log scale, for one standard deviation. A likelihood with no maximum ends far beyond it.
LARGEST_ERROR = 10
# Log hazards are cut off this far below the highest, or their hazards would round to 0.
WIDEST = 300
MOST_STEPS, MOST_HALVINGS, TOLERANCE = 50, 20, 1e-9


class Likelihood(NamedTuple):
    value: float  # the logarithm of the partial likelihood
    expected: np.ndarray  # (patients,): the number of events that the model expects in each one's follow-up
    at_risk: np.ndarray  # (patients, terms): at each event, the mean of those at risk, weighted by their hazards


@dataclass(frozen=True)
class CoxModel:
    """Arrays are `(patients,)`, and `design` `(patients, terms)`. Each stratum has a baseline hazard of its own."""

    time: np.ndarray
    event: np.ndarray
    design: np.ndarray
    strata: np.ndarray | None = None
    efron: bool = False  # how events at one time share the risk set; otherwise by Breslow's rule

    def likelihood(self, log_hazard: np.ndarray) -> Likelihood:
        strata = np.zeros(len(self.time)) if self.strata is None else self.strata
        hazard = np.exp((log_hazard - log_hazard.max()).clip(-WIDEST))
        value, expected, at_risk = 0.0, np.empty(len(hazard)), np.zeros(self.design.shape)
        for stratum in np.unique(strata):
            rows = np.flatnonzero(strata == stratum)
            rows = rows[np.lexsort((~self.event[rows], self.time[rows]))]
            _, first, step = np.unique(self.time[rows], return_index=True, return_inverse=True)
            event = self.event[rows]
            weighted = hazard[rows, None] * np.column_stack([np.ones(len(rows)), self.design[rows]])
            # By Efron's rule, the nth of d events at one time is compared with a risk set that has lost n/d of them.
            gone = self.efron * event * (np.arange(len(rows)) - first[step]) / np.bincount(step, event).clip(1)[step]
            sums = np.cumsum(weighted[::-1], axis=0)[::-1][first][step]
            sums -= gone[:, None] * np.add.reduceat(weighted * event[:, None], first)[step]
            share = event / sums[:, 0]
            exposure = np.cumsum(np.bincount(step, share))[step] - event * np.bincount(step, gone * share)[step]
            expected[rows], at_risk[rows] = hazard[rows] * exposure, share[:, None] * sums[:, 1:]
            value += np.log(hazard[rows] / sums[:, 0]) @ event
        return Likelihood(value, expected, at_risk)

    def information(self, at: Likelihood) -> np.ndarray:
        return np.asarray(self.design.T @ (at.expected[:, None] * self.design) - at.at_risk.T @ at.at_risk)

    def fit(self, *, penalty: float = 0) -> np.ndarray:
        """The coefficients that maximise the likelihood, less `penalty` times half their squared length."""
        weights, ridge = np.zeros(self.design.shape[1]), penalty * np.eye(self.design.shape[1])
        current = self.likelihood(self.design @ weights)
        for _ in range(MOST_STEPS):
            gradient = (self.event - current.expected) @ self.design - ridge @ weights
            step = np.linalg.lstsq(self.information(current) + ridge, gradient)[0]
            least = current.value - weights @ ridge @ weights / 2 - TOLERANCE
            for _ in range(MOST_HALVINGS):
                current = self.likelihood(self.design @ (moved := weights + step))
                if current.value - moved @ ridge @ moved / 2 >= least:
                    break
                step = step / 2
            weights = moved
            if np.abs(step).max(initial=0) < TOLERANCE:
                break
        return weights


@dataclass(frozen=True)
class Cox:
    """Arrays are `(terms,)`."""

    coefficients: np.ndarray
    errors: np.ndarray
    p: np.ndarray
    p_proportional: np.ndarray  # that the effect is the same at all times
    log_likelihood: float


def fit_cox(time: np.ndarray, event: np.ndarray, design: np.ndarray, *, strata: np.ndarray | None = None) -> Cox | None:
    """By Efron's likelihood, with tests. None if the likelihood has no maximum."""
    model = CoxModel(time, event, design, strata, efron=True)
    best = model.likelihood(design @ (weights := model.fit()))
    information = model.information(best)
    if np.ptp(design @ weights) >= WIDEST or np.linalg.matrix_rank(information) < len(weights):
        return None
    errors = np.sqrt(np.abs(np.diag(covariance := np.linalg.inv(information))))
    if not (errors * design.std(axis=0) < LARGEST_ERROR).all():
        return None
    # Grambsch and Therneau's test: scaled Schoenfeld residuals against the rank of their times.
    residuals = design - CoxModel(time, event, design, strata).likelihood(design @ weights).at_risk
    (ranks,) = centred_ranks(time[event][None])
    statistic = event.sum() * np.square(ranks @ residuals[event] @ covariance / errors) / max(ranks @ ranks, 1e-12)
    return Cox(weights, errors, chdtrc(1, np.square(weights / errors)), chdtrc(1, statistic), best.value)
