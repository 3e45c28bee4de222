"""Survival against the first principal component."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, replace

import numpy as np
import pandas as pd
from scipy.stats import chi2
from statsmodels.duration.survfunc import survdiff

from pyutils.atlas.settings import Settings
from pyutils.atlas.tables import SurvivalTest, TertileAtRisk, TertileStep
from pyutils.readers.covariates import one_hot
from pyutils.stats.censored import FollowUp
from pyutils.stats.survival import (
    FEWEST_EVENTS,
    NOT_CONVERGED,
    NoFit,
    c_index,
    cox_regression,
    kaplan_meier,
    numbers_at_risk,
)


def survival_tables(
    endpoint: str, cases: pd.DataFrame, covariates: Mapping[str, pd.DataFrame], settings: Settings
) -> tuple[list[SurvivalTest], list[TertileStep], list[TertileAtRisk]]:
    """`cases` has each patient's `time`, `event`, `pc1`, `site` and `subtype`."""
    tests = _cox_tests(endpoint, "pc1", cases, settings)
    if cases["event"].sum() < FEWEST_EVENTS:
        return tests, [], []
    if covariates:
        tests += _cox_tests(endpoint, " + ".join(["pc1", *covariates]), cases, settings, list(covariates.values()))
    if cases["site"].nunique() > 1:
        tests += _cox_tests(endpoint, "pc1 within sites", cases.dropna(subset="site"), settings, within_sites=True)
    if cases["subtype"].nunique() > 1:
        tests.append(_added_to_subtype(endpoint, cases.dropna(subset="subtype")))

    tertile = np.searchsorted(cases["pc1"].quantile([1 / 3, 2 / 3]), cases["pc1"]) + 1
    return (
        [*tests, _log_rank(endpoint, cases, tertile)],
        [TertileStep(endpoint, *astuple(point)) for point in kaplan_meier(_follow_up(cases), tertile)],
        [TertileAtRisk(endpoint, *astuple(count)) for count in numbers_at_risk(_follow_up(cases), tertile)],
    )


def _follow_up(cases: pd.DataFrame, *, within_sites: bool = False) -> FollowUp:
    strata = pd.factorize(cases["site"])[0] if within_sites else None
    return FollowUp(cases["time"].to_numpy(float), cases["event"].to_numpy(bool), strata)


def _counted(endpoint: str, model: str, cases: pd.DataFrame) -> SurvivalTest:
    return SurvivalTest(endpoint, model, "pc1", len(cases), int(cases["event"].sum()))


def _terms(covariate: pd.DataFrame) -> dict[str, np.ndarray]:
    """Those of its columns that vary. Classes are against the most common one."""
    if len(covariate.columns) > 1:
        covariate = covariate.drop(columns=covariate.sum().idxmax())
    covariate = covariate.rename(columns={"pc1": "pc1 (clinical)"})
    return {name: values.to_numpy(float) for name, values in covariate.items() if values.nunique() > 1}


def _cox_tests(
    endpoint: str,
    model: str,
    cases: pd.DataFrame,
    settings: Settings,
    covariates: Sequence[pd.DataFrame] = (),
    *,
    within_sites: bool = False,
) -> list[SurvivalTest]:
    """A row for each term, from the cases who have all `covariates`."""
    for covariate in covariates:
        cases = cases[cases.index.isin(covariate.dropna().index)]
    terms = {"pc1": cases["pc1"].to_numpy()}
    for covariate in covariates:
        terms |= _terms(covariate.loc[cases.index])
    row, follow_up = _counted(endpoint, model, cases), _follow_up(cases, within_sites=within_sites)
    if isinstance(fit := cox_regression(follow_up, terms), NoFit):
        return [replace(row, reason=fit.reason)]
    if not within_sites:
        concordance = c_index(follow_up, fit.log_hazard, seed=settings.seed, resamples=settings.bootstraps)
        row = replace(row, c_index=concordance)
    return [
        replace(row, term=t.term, hazard_ratio=t.ratio, p=t.p, p_proportional=t.p_proportional, warning=t.warning)
        for t in fit.terms
    ]


def _added_to_subtype(endpoint: str, cases: pd.DataFrame) -> SurvivalTest:
    """A subtype without events has a hazard of zero at the maximum, so its patients add nothing to either fit."""
    cases = cases[cases.groupby("subtype")["event"].transform("any").astype(bool)]
    row = _counted(endpoint, "likelihood ratio of adding pc1 to subtype", cases)
    if cases["subtype"].nunique() < 2:
        return replace(row, reason="fewer than two subtypes have events")
    subtypes = _terms(one_hot(cases["subtype"]))
    full = cox_regression(_follow_up(cases), {"pc1": cases["pc1"].to_numpy(), **subtypes})
    reduced = cox_regression(_follow_up(cases), subtypes)
    if isinstance(full, NoFit) or isinstance(reduced, NoFit):
        return replace(row, reason=NOT_CONVERGED)
    statistic = max(2 * (full.log_likelihood - reduced.log_likelihood), 0)
    return replace(row, statistic=statistic, p=chi2.sf(statistic, 1), warning=full.warning)


def _log_rank(endpoint: str, cases: pd.DataFrame, tertile: np.ndarray) -> SurvivalTest:
    row = _counted(endpoint, "log-rank by tertile", cases)
    at_risk = cases["time"] >= cases["time"][cases["event"]].min()
    if len(set(tertile[at_risk])) < 3 or (cases["event"][at_risk].all() and cases["time"][at_risk].nunique() == 1):
        return replace(row, reason="a tertile has nobody at risk when the events happen")
    statistic, p = survdiff(cases["time"].to_numpy(float), cases["event"].to_numpy(int), tertile)
    return replace(row, statistic=statistic, p=p)
