"""A risk score as a paper reports it: hazard ratios, and the survival of its risk groups."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, replace
from typing import Literal

import numpy as np
import pandas as pd

from pyutils.predict.calibration import RISK_GROUPS
from pyutils.predict.endpoints import Survival
from pyutils.predict.predictions import Predictions
from pyutils.predict.study import Study
from pyutils.stats.survival import NoFit, cox_regression, kaplan_meier, numbers_at_risk
from pyutils.tables.families import KNOWN
from pyutils.verdict.known import known_columns
from pyutils.verdict.tables import AtRisk, HazardRatio, RiskPoint, VerdictTables


def prognosis(predictions: Predictions, study: Study) -> VerdictTables:
    """Nothing, unless the target is a time to an event."""
    endpoint, tables = study.endpoint(predictions.target, predictions.patients), VerdictTables()
    if not isinstance(endpoint, Survival):
        return tables
    ratios = [_hazard_ratio(predictions, study, "alone", predictions.values.iloc[:, :0])]
    if KNOWN in study.controls_of(predictions.target):
        ratios.append(_hazard_ratio(predictions, study, "adjusted", known_columns(predictions, study)))
    tables.hazard_ratios = ratios
    if predictions.calls is not None:
        cell = predictions.target, predictions.features
        groups = 1 + pd.Index(RISK_GROUPS).get_indexer(predictions.calls[predictions.patients])
        tables.risk_groups = [RiskPoint(*cell, *astuple(point)) for point in kaplan_meier(endpoint.follow_up, groups)]
        tables.at_risk = [AtRisk(*cell, *astuple(count)) for count in numbers_at_risk(endpoint.follow_up, groups)]
    return tables


def _hazard_ratio(
    predictions: Predictions, study: Study, model: Literal["alone", "adjusted"], covariates: pd.DataFrame
) -> HazardRatio:
    endpoint, risk = predictions.among(list(covariates.index), study)
    assert isinstance(endpoint, Survival)
    names: Sequence[str] = study.known_names(predictions.target) if covariates.shape[1] else []
    events, cell = int(endpoint.events.sum()), (predictions.target, predictions.features)
    row = HazardRatio(*cell, model=model, covariates=names, n=len(risk), events=events)
    fit = cox_regression(endpoint.follow_up, {"": risk[:, 0], **_estimable(covariates, endpoint.events)})
    if isinstance(fit, NoFit):
        return replace(row, reason=fit.reason)
    term = fit.terms[0]
    return replace(row, hazard_ratio=term.ratio, p=term.p, p_proportional=term.p_proportional, reason=term.warning)


def _estimable(covariates: pd.DataFrame, events: np.ndarray) -> Mapping[str, np.ndarray]:
    """Without the columns that the others imply among those with an event. So a class with none joins the baseline."""
    kept: dict[str, np.ndarray] = {}
    for name, values in covariates.items():
        design = np.column_stack([np.ones(len(events)), *kept.values(), values])[events]
        if len(design) and np.linalg.matrix_rank(design) == design.shape[1]:
            kept[name] = values.to_numpy()
    return kept
