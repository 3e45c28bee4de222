"""What a paper reports of a score against survival: hazard ratios, the C-index, and curves with numbers at risk."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from pyutils.stats.bootstrap import BOOTSTRAPS, estimate, resample_counts, with_original
from pyutils.stats.censored import FollowUp, concordance
from pyutils.stats.cox import fit_cox
from pyutils.stats.estimate import Estimate

EVENTS_PER_TERM, FEWEST_EVENTS = 10, 2
# An effect is said to change over time below this p.
CHANGING = 0.05
NOT_CONVERGED = "the fit does not converge, as when a class has no events or a term separates those who have them"
# Numbers at risk are counted at up to this many round times after the start.
MOST_TIMES = 7


@dataclass(frozen=True)
class HazardRatio:
    term: str
    ratio: Estimate  # with Wald's interval
    p: float
    p_proportional: float  # that the effect is the same at all times
    warning: str | None


@dataclass(frozen=True)
class CoxFit:
    terms: list[HazardRatio]
    log_hazard: np.ndarray  # (patients,)
    log_likelihood: float
    warning: str | None  # about the whole model. Each term's includes it


@dataclass(frozen=True)
class NoFit:
    reason: str


@dataclass(frozen=True)
class CurvePoint:
    group: int
    time: float
    survival: float
    at_risk: int


@dataclass(frozen=True)
class AtRisk:
    group: int
    time: float
    at_risk: int


def cox_regression(follow_up: FollowUp, terms: Mapping[str, np.ndarray]) -> CoxFit | NoFit:
    """One model of all `terms`, each `(patients,)` with no gaps, within the follow-up's strata if it has any.

    A ratio is for one standard deviation of a term, or for 1 against 0 if it has only those values.
    """
    events = int(follow_up.event.sum())
    if events < FEWEST_EVENTS:
        count = "is one event" if events else "are no events"
        return NoFit(f"there {count} among its {len(follow_up.time)} patients")
    design = np.column_stack(list(terms.values())).astype(float)
    if not np.ptp(design, axis=0).all():
        return NoFit(NOT_CONVERGED)
    units = np.where(np.isin(design, [0, 1]).all(axis=0), 1, design.std(axis=0, ddof=1))
    design = (design - design.mean(axis=0)) / units
    if not (fit := fit_cox(follow_up.time, follow_up.event, design, strata=follow_up.strata)):
        return NoFit(NOT_CONVERGED)

    few = f"under {EVENTS_PER_TERM} events a variable" if events < EVENTS_PER_TERM * len(terms) else None
    ratios = []
    for at, term in enumerate(terms):
        ratio = Estimate(*np.exp(fit.coefficients[at] + ndtri([0.5, 0.025, 0.975]) * fit.errors[at]))
        changing = "its effect seems to change over time" if fit.p_proportional[at] < CHANGING else None
        warning = "; ".join(filter(None, [few, changing])) or None
        ratios.append(HazardRatio(term, ratio, fit.p[at], fit.p_proportional[at], warning))
    return CoxFit(ratios, design @ fit.coefficients, fit.log_likelihood, few)


def c_index(follow_up: FollowUp, risk: np.ndarray, *, seed: int, resamples: int = BOOTSTRAPS) -> Estimate:
    """Harrell's C of `(patients,)` over all pairs, whatever their strata, with its bootstrap interval."""
    counts = with_original(resample_counts(len(risk), seed=seed, resamples=resamples))
    return estimate(concordance(follow_up.time, follow_up.event, risk, counts))


def kaplan_meier(follow_up: FollowUp, groups: np.ndarray) -> list[CurvePoint]:
    """Each of `(patients,)` whole-number `groups` at the start, at each of its events and at its end of follow-up."""
    points = []
    for group in np.unique(groups).tolist():
        members = follow_up.of(groups == group)
        times, events = np.unique(members.time[members.event], return_counts=True)
        survival = np.cumprod(1 - events / _at_risk(members, times))
        steps = [(0.0, 1.0), *zip(times, survival, strict=True)]
        if members.time.max() > steps[-1][0]:
            steps.append((members.time.max(), steps[-1][1]))
        points += [CurvePoint(group, time, share, int(_at_risk(members, time))) for time, share in steps]
    return points


def numbers_at_risk(follow_up: FollowUp, groups: np.ndarray) -> list[AtRisk]:
    """At round times that all groups share. A curve's steps cannot give them, since patients leave in between."""
    end = follow_up.time.max()
    steps = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10(end / MOST_TIMES or 1))
    step = steps[end // steps <= MOST_TIMES][0]
    return [
        AtRisk(group, time, int(_at_risk(follow_up.of(groups == group), time)))
        for group in np.unique(groups).tolist()
        for time in (step * np.arange(end // step + 1)).round(12)
    ]


def _at_risk(follow_up: FollowUp, times: np.ndarray | float) -> np.ndarray:
    return np.asarray(len(follow_up.time) - np.searchsorted(np.sort(follow_up.time), times))
