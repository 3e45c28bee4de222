"""Are the probabilities right, and what do the calls get right? Nothing here changes them."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd
import scipy
from scipy.special import logit, ndtri

from pyutils.predict.endpoints import Survival
from pyutils.predict.predictions import Predictions, columns_of
from pyutils.predict.study import Study, rows_of
from pyutils.stats.bootstrap import estimate, resample_counts, with_original
from pyutils.stats.censored import FollowUp
from pyutils.stats.cox import fit_cox
from pyutils.stats.estimate import Estimate
from pyutils.stats.logistic import fit_logistic
from pyutils.stats.survival import kaplan_meier
from pyutils.verdict.tables import CalibrationPoint, CalibrationScore, NetBenefit, Skipped, VerdictTables

# The curve has up to this many groups of patients, with on average this many patients, or events, in each.
MOST_GROUPS, IN_A_GROUP = 10, 20
DECISION_THRESHOLDS = np.arange(1, 20) / 20
# Probabilities of 0 and 1 have no log odds.
NEAREST = 1e-9
UNCALIBRATED = (
    "these are scores, with no calibration from training, and none is ever fitted to the cohort that tests it"
)


def calibration_of(predictions: Predictions, study: Study) -> VerdictTables:
    """Of each class against the rest, or of survival."""
    target, patients = predictions.target, predictions.patients
    if (endpoint := study.endpoint(target, patients)).measure == "rho":
        return VerdictTables()
    if predictions.probabilities is None or predictions.calls is None:
        return VerdictTables(skipped=[Skipped("probabilities and calibration", UNCALIBRATED, target)])
    probabilities = rows_of(predictions.probabilities[columns_of(endpoint)], patients).clip(NEAREST, 1 - NEAREST)
    if isinstance(endpoint, Survival):
        return _of_survival(predictions, endpoint, probabilities[:, 0])
    labels = [label or str(predictions.positive) for label in endpoint.labels]
    columns = zip(labels, probabilities.T, endpoint.positive.T, strict=True)
    calls = predictions.calls[patients].to_numpy()
    return VerdictTables.joined([_of_class(predictions, *column, calls == column[0], study.seed) for column in columns])


def _of_class(
    predictions: Predictions, label: str, probability: np.ndarray, truth: np.ndarray, called: np.ndarray, seed: int
) -> VerdictTables:
    cell, size, ones = (predictions.target, predictions.features), len(truth), np.ones((len(truth), 1))
    line = fit_logistic(np.column_stack([ones, log_odds := logit(probability)]), truth)
    shift = fit_logistic(ones, truth, offset=log_odds)
    score = CalibrationScore(
        *cell,
        class_=label,
        n=size,
        slope=_wald(line.coefficients[1], line.errors[1]),
        intercept=_wald(shift.coefficients[0], shift.errors[0]),
        brier=estimate(with_original(resample_counts(size, seed=seed)) @ np.square(probability - truth) / size),
        threshold=predictions.threshold,
        sensitivity=_wilson(called[truth]),
        specificity=_wilson(~called[~truth]),
        positive_predictive_value=_wilson(truth[called]),
        negative_predictive_value=_wilson(~truth[~called]),
    )
    curve = [
        CalibrationPoint(*cell, label, len(group), probability[group].mean(), observed)
        for group in _groups(probability, size)
        if (observed := _wilson(truth[group]))
    ]
    benefits = [
        NetBenefit(
            *cell, label, cut, _net_benefit(probability >= cut, truth, cut), _net_benefit(ones[:, 0] > 0, truth, cut)
        )
        for cut in DECISION_THRESHOLDS
    ]
    return VerdictTables(calibration=[score], calibration_curves=curve, net_benefit=benefits)


def _of_survival(predictions: Predictions, endpoint: Survival, risk: np.ndarray) -> VerdictTables:
    """The slope is the Cox coefficient of the log hazard. The curve has Kaplan and Meier's risk by the horizon."""
    cell, horizon = (predictions.target, predictions.features), predictions.horizon or 0
    fit = fit_cox(endpoint.values, endpoint.events, np.log(-np.log1p(-risk))[:, None])
    slope = _wald(fit.coefficients[0], fit.errors[0]) if fit else None
    curve = [
        CalibrationPoint(*cell, None, len(group), risk[group].mean(), _risk_by(horizon, endpoint.follow_up.of(group)))
        for group in _groups(risk, endpoint.events.sum())
        if endpoint.values[group].max() >= horizon
    ]
    score = CalibrationScore(*cell, class_=None, n=len(risk), slope=slope, horizon=horizon)
    return VerdictTables(calibration=[score], calibration_curves=curve)


def _risk_by(horizon: float, follow_up: FollowUp) -> Estimate:
    """With Greenwood's interval, on the scale of the log hazard."""
    steps = [step for step in kaplan_meier(follow_up, np.zeros(len(follow_up.time), int)) if step.time <= horizon]
    if not 0 < (survival := steps[-1].survival) < 1:
        return Estimate(1 - survival)
    variance = sum((before.survival / step.survival - 1) / step.at_risk for before, step in pairwise(steps))
    factors = np.exp(ndtri([0.5, 0.025, 0.975]) * np.sqrt(variance) / -np.log(survival))
    return Estimate(*(1 - survival**factors))


def _groups(probability: np.ndarray, counted: int) -> Iterator[np.ndarray]:
    """The positions of patients with similar probabilities. Equal ones stay together."""
    count = np.clip(counted // IN_A_GROUP, 1, MOST_GROUPS)
    groups = np.ceil(count * pd.Series(probability).rank(pct=True).round(12))
    return (np.flatnonzero(groups == group) for group in np.unique(groups))


def _net_benefit(treated: np.ndarray, truth: np.ndarray, threshold: float) -> float:
    return float(np.mean(treated & truth) - np.mean(treated & ~truth) * threshold / (1 - threshold))


def _wald(value: float, error: float) -> Estimate | None:
    return None if np.isnan(error) else Estimate(*(value + error * ndtri([0.5, 0.025, 0.975])))


def _wilson(flags: np.ndarray) -> Estimate | None:
    if not len(flags):
        return None
    return Estimate(flags.mean(), *scipy.stats.binomtest(int(flags.sum()), len(flags)).proportion_ci(method="wilson"))
