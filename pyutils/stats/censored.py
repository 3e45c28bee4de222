"""Censored times as numbers that a linear model can predict.

A patient's martingale residual is their number of events, 0 or 1, less the number that a Cox model expects in the
time for which they were followed. Its mean is 0 whatever decides that time.
"""

from dataclasses import dataclass

import numpy as np

from pyutils.stats.cox import CoxModel
from pyutils.stats.ridge import Scaling

# On standardised covariates. It is too weak to matter, unless a category has no event and would have no estimate.
PENALTY = 0.1


@dataclass(frozen=True)
class FollowUp:
    """Arrays are `(patients,)`. Each stratum has a baseline hazard of its own."""

    time: np.ndarray
    event: np.ndarray
    strata: np.ndarray | None = None

    def of(self, patients: np.ndarray) -> "FollowUp":
        return FollowUp(
            self.time[patients], self.event[patients], None if self.strata is None else self.strata[patients]
        )

    def residuals(self) -> np.ndarray:
        """Against the Nelson-Aalen estimate."""
        model = CoxModel(self.time, self.event, np.empty((len(self.time), 0)), self.strata)
        return np.asarray(self.event - model.likelihood(np.zeros(len(self.time))).expected)

    def log_hazard(self, covariates: np.ndarray, train: np.ndarray) -> np.ndarray:
        """For everyone, from a Cox model of `(patients, columns)` that is fitted on the `train` mask."""
        scaled, known = Scaling(covariates[train]).apply(covariates), self.of(train)
        return np.asarray(scaled @ CoxModel(known.time, known.event, scaled[train], known.strata).fit(penalty=PENALTY))


def concordance(time: np.ndarray, event: np.ndarray, risk: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Harrell's C in each of `(resamples, patients)`; one half where no pair can be ordered."""
    outlived = (time > time[event, None]) | ((time == time[event, None]) & ~event)
    agree = outlived * np.sign(risk[event, None] - risk).astype(np.float32)
    score, pairs = (np.vecdot(counts[:, event], counts @ part.T, dtype=float) for part in (agree, outlived))
    return np.asarray(0.5 + score / np.maximum(pairs, 1) / 2)
