"""Survival against the first principal component."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
from scipy.stats import chi2, norm
from statsmodels.duration.survfunc import survdiff

from pyutils.atlas.settings import ALPHA, Settings
from pyutils.readers.covariates import one_hot
from pyutils.stats.bootstrap import percentile_interval, resample_counts
from pyutils.stats.censored import FollowUp, concordance
from pyutils.stats.cox import Cox, fit_cox
from pyutils.tables.parquet import Row

EVENTS_PER_TERM, FEWEST_EVENTS = 10, 2
NOT_CONVERGED = "the fit does not converge, as when a class has no events or a term separates those who have them"


def survival_rows(
    cases: pd.DataFrame, covariates: Mapping[str, pd.DataFrame], settings: Settings
) -> tuple[list[Row], list[Row]]:
    """Rows of `survival` and `kaplan_meier` for one endpoint.

    `cases` has each patient's `time`, `event`, `pc1`, `site` and `subtype`.
    """
    if cases["event"].sum() < FEWEST_EVENTS:
        return [_counts("pc1", cases) | {"term": "pc1", "reason": _too_few(cases)}], []
    rows = list(_cox_rows("pc1", cases, [cases[["pc1"]]], settings))
    if covariates:
        rows += _cox_rows(" + ".join(["pc1", *covariates]), cases, [cases[["pc1"]], *covariates.values()], settings)
    if cases["site"].nunique() > 1:
        sited = cases.dropna(subset="site")
        rows += _cox_rows("pc1 within sites", sited, [sited[["pc1"]]], settings, strata=pd.factorize(sited["site"])[0])
    if cases["subtype"].nunique() > 1:
        rows.append(_added_to_subtype(cases.dropna(subset="subtype")))

    tertile = np.searchsorted(cases["pc1"].quantile([1 / 3, 2 / 3]), cases["pc1"]) + 1
    curves = [row for number in np.unique(tertile) for row in _curve(cases[tertile == number], int(number))]
    return [*rows, _log_rank(cases, tertile)], curves


def _counts(model: str, cases: pd.DataFrame) -> Row:
    return {"model": model, "n": len(cases), "events": int(cases["event"].sum())}


def _too_few(cases: pd.DataFrame) -> str:
    return f"there {'is one event' if cases['event'].any() else 'are no events'} among its {len(cases)} patients"


def _design(patients: pd.Index, parts: list[pd.DataFrame]) -> pd.DataFrame:
    """Complete cases. Numbers are in standard deviations, and classes are against the most common one."""
    patients = pd.concat([part.reindex(patients) for part in parts], axis=1).dropna().index
    kept = []
    for part in (part.loc[patients] for part in parts):
        if len(part.columns) > 1:
            part = part.drop(columns=part.sum().idxmax())
        kept.append(part.loc[:, part.nunique() > 1])
    design = pd.concat(kept, axis=1)
    return design / design.std().where(~design.isin([0, 1]).all(), 1)


def _fit(cases: pd.DataFrame, design: pd.DataFrame, strata: np.ndarray | None = None) -> Cox | None:
    centred = (design - design.mean()).to_numpy(float)
    return fit_cox(cases["time"].to_numpy(float), cases["event"].to_numpy(bool), centred, strata=strata)


def _cox_rows(
    model: str, cases: pd.DataFrame, parts: list[pd.DataFrame], settings: Settings, strata: np.ndarray | None = None
) -> Iterator[Row]:
    design = _design(cases.index, parts)
    cases = cases.loc[design.index]
    cell = _counts(model, cases)
    if cell["events"] < FEWEST_EVENTS or "pc1" not in design or not (fit := _fit(cases, design, strata)):
        yield cell | {"term": "pc1", "reason": _too_few(cases) if cell["events"] < FEWEST_EVENTS else NOT_CONVERGED}
        return
    if strata is None:
        drawn = resample_counts(len(cases), seed=settings.seed, resamples=settings.bootstraps)
        counts = np.vstack([np.ones(len(cases)), drawn], dtype=np.float32)
        risk = design.to_numpy(float) @ fit.coefficients
        c_index = concordance(cases["time"].to_numpy(float), cases["event"].to_numpy(bool), risk, counts)
        cell |= dict(zip(("c_index", "c_low", "c_high"), (c_index[0], *percentile_interval(c_index[1:])), strict=True))
    for at, term in enumerate(design):
        ratios = np.exp(fit.coefficients[at] + norm.ppf([0.5, 0.025, 0.975]) * fit.errors[at])
        changing = "its effect seems to change over time" if fit.p_proportional[at] < ALPHA else None
        yield {
            **cell,
            **dict(zip(("hazard_ratio", "ci_low", "ci_high"), ratios, strict=True)),
            "term": term,
            "p": fit.p[at],
            "p_proportional": fit.p_proportional[at],
            "warning": "; ".join(filter(None, [_few_events(cell["events"], design), changing])) or None,
        }


def _few_events(events: int, design: pd.DataFrame) -> str | None:
    return f"under {EVENTS_PER_TERM} events a variable" if events < EVENTS_PER_TERM * design.shape[1] else None


def _added_to_subtype(cases: pd.DataFrame) -> Row:
    """A subtype without events has a hazard of zero at the maximum, so its patients add nothing to either fit."""
    cases = cases[cases.groupby("subtype")["event"].transform("any").astype(bool)]
    row: Row = _counts("likelihood ratio of adding pc1 to subtype", cases) | {"term": "pc1"}
    if cases["subtype"].nunique() < 2:
        return row | {"reason": "fewer than two subtypes have events"}
    design = _design(cases.index, [cases[["pc1"]], one_hot(cases["subtype"])])
    full, reduced = _fit(cases, design), _fit(cases, design.drop(columns="pc1"))
    if not full or not reduced:
        return row | {"reason": NOT_CONVERGED}
    statistic = max(2 * (full.log_likelihood - reduced.log_likelihood), 0)
    return row | {"statistic": statistic, "p": chi2.sf(statistic, 1), "warning": _few_events(row["events"], design)}


def _log_rank(cases: pd.DataFrame, tertile: np.ndarray) -> Row:
    row = _counts("log-rank by tertile", cases) | {"term": "pc1"}
    at_risk = cases["time"] >= cases["time"][cases["event"]].min()
    if len(set(tertile[at_risk])) < 3 or (cases["event"][at_risk].all() and cases["time"][at_risk].nunique() == 1):
        return row | {"reason": "a tertile has nobody at risk when the events happen"}
    statistic, p = survdiff(cases["time"].to_numpy(float), cases["event"].to_numpy(int), tertile)
    return row | {"statistic": statistic, "p": p}


def _curve(cases: pd.DataFrame, tertile: int) -> list[Row]:
    follow_up = FollowUp(cases["time"].to_numpy(float), cases["event"].to_numpy(bool))
    return [{"tertile": tertile} | point for point in follow_up.kaplan_meier()]
