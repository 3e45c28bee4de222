"""The slides beside what is already known: each alone, both together, and within each level of the known."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from pyutils.benchmark.endpoints import Endpoint, Survival
from pyutils.benchmark.ensemble import Predictions
from pyutils.benchmark.given import Given
from pyutils.benchmark.harness import evaluated
from pyutils.benchmark.study import Study
from pyutils.benchmark.tables import LIMITS, Findings, findings
from pyutils.cohort.targets import MIN_PATIENTS
from pyutils.stats.adjustment import AdjustedRidge
from pyutils.stats.bootstrap import percentile_interval, resample_counts, resampled_auc, resampled_rho
from pyutils.stats.paired import widened
from pyutils.tables.families import KNOWN
from pyutils.tables.parquet import Row

LARGE_SITE = 20
# In `level`, the mean over a variable's levels.
WITHIN = "within levels"
THIRDS = ("lowest third", "middle third", "highest third")


def beside_known(predictions: Predictions, study: Study) -> Findings:
    """The tables `known` and `survival`, on those who have both. In `both` the slides' score is one more column."""
    target, found = predictions.target, findings()
    cell = {"target": target, "features": predictions.features}
    reason = "nothing is known of the patients; --survival_covariates and --known name columns"
    if KNOWN in study.controls_of(target):
        given = Given(study, [KNOWN], study.patients(target, predictions.values, study.controls[KNOWN]))
        endpoint, slides = predictions.among(given.patients, study)
        reason = given.refusal or ("" if endpoint.varies else "the patients who have all that is known are all alike")
    if reason:
        found["survival"] = [cell | {"reason": reason}] * (target in study.events)
        return found

    # One draw of folds keeps patients who are alike in all that is known nearly tied, as they should be.
    folds, names = study.folds[given.patients].to_numpy(), study.known_names(target)
    known, both = (_fitted(endpoint, columns, folds) for columns in (given.numeric, np.hstack([given.numeric, slides])))
    found["known"] = [
        cell | {"model": model, "known": names} | evaluated(endpoint, predicted, None, seed=study.seed)
        for model, predicted in (("known", known), ("slides", slides), ("both", both))
    ]
    if isinstance(endpoint, Survival):
        risks = {"clinical": known, "slides": slides, "both": both}
        found["survival"].append(cell | {"covariates": names} | _concordances(endpoint, risks, study.seed))
    return found


def _fitted(endpoint: Endpoint, columns: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """Out-of-fold predictions: of a Cox model for survival, and otherwise of ridge."""
    if not isinstance(endpoint, Survival):
        return AdjustedRidge([columns], [folds], columns[:, :0]).predict(endpoint.response, len(endpoint.labels))
    risk = np.zeros((len(columns), 1))
    for test in (folds == fold for fold in np.unique(folds)):
        risk[test, 0] = endpoint.follow_up.log_hazard(columns, ~test)[test]
    return risk


def _concordances(endpoint: Survival, risks: dict[str, np.ndarray], seed: int) -> Row:
    counts = resample_counts(len(endpoint.values), seed=seed)
    scored = {kind: endpoint.concordance(risk[:, 0], counts) for kind, risk in risks.items()}
    gain = widened(scored["both"][0] - scored["clinical"][0], scored["both"][1] - scored["clinical"][1])
    row = {"gain": gain.difference, "gain_low": gain.ci_low, "gain_high": gain.ci_high}
    for kind, (c_index, resampled) in scored.items():
        low, high = percentile_interval(resampled)
        row |= {f"c_{kind}": c_index, f"c_{kind}_low": low, f"c_{kind}_high": high}
    return row | {"n": len(endpoint.values), "events": endpoint.events.sum()}


def strata(predictions: Predictions, study: Study) -> Findings:
    """The same predictions, scored among patients who are alike in one thing."""
    target, found = predictions.target, findings()
    variables = {name: _levels(study.known[name], predictions) for name in study.known_of(target)}
    for by, levels in (variables | {"site": _levels(study.sites.astype(object), predictions)}).items():
        cell = {"target": target, "features": predictions.features, "by": by}
        fewest = LARGE_SITE if by == "site" else MIN_PATIENTS
        found["strata"] += [cell | row for row in _within(study, predictions, levels, fewest)]
    return found


def _levels(values: pd.Series, predictions: Predictions) -> pd.Series:
    values = values.reindex(predictions.values.index).dropna()
    return _thirds(values).map(dict(enumerate(THIRDS, 1))) if pd.api.types.is_numeric_dtype(values) else values


def _thirds(values: pd.Series) -> pd.Series:
    return np.ceil(3 * values.rank(pct=True))


def risk_groups(predictions: Predictions, study: Study) -> Findings:
    """Kaplan-Meier curves for the thirds of predicted risk, if the target is a time to an event."""
    found, (endpoint, risk) = findings(), predictions.among(list(predictions.values.index), study)
    if isinstance(endpoint, Survival):
        third = _thirds(pd.Series(risk[:, 0])).to_numpy(int)
        found["risk_groups"] = [
            point | {"target": predictions.target, "features": predictions.features, "tertile": int(number)}
            for number in np.unique(third)
            for point in endpoint.follow_up.of(third == number).kaplan_meier()
        ]
    return found


def _within(study: Study, predictions: Predictions, levels: pd.Series, fewest: int) -> Iterator[Row]:
    """A row for each level with the `fewest` patients, and one for the mean of all, weighted by their pairs."""
    scored, sizes = [], []
    for level, members in levels.groupby(levels) if levels.nunique() > 1 else ():
        endpoint, predicted = predictions.among(list(members.index), study)
        if endpoint.varies:
            measure, pairs, draws = _measured(endpoint, predicted, study, predictions.target)
            scored.append((pairs, draws))
            sizes.append(len(members))
            if len(members) >= fewest:
                yield {"level": level, "n": len(members), **_with_interval(measure, draws)}
    if scored and sum(pairs for pairs, _ in scored):
        mean = np.average([draws for _, draws in scored], axis=0, weights=[pairs for pairs, _ in scored])
        yield {"level": WITHIN, "n": sum(sizes), **_with_interval(measure, mean)}


def _measured(endpoint: Endpoint, predicted: np.ndarray, study: Study, target: str) -> tuple[str, float, np.ndarray]:
    """The measure's name, how many pairs of patients it compares, and its value followed by its resamples."""
    patients, response = len(predicted), endpoint.response
    counts = np.vstack([np.ones(patients, np.float32), resample_counts(patients, seed=study.seed)])
    if isinstance(endpoint, Survival):
        return "c_index", float(endpoint.events.sum() * patients), endpoint.concordance(predicted[:, 0], counts)[1]
    if endpoint.kind == "classes" or study.targets[target].nunique() == 2:
        positive = response == response.max()
        cases = positive.sum(axis=0)
        areas = [resampled_auc(own, flags, counts) for own, flags in zip(predicted.T, positive.T, strict=True)]
        return "auc", float(cases @ (patients - cases)), np.average(areas, axis=0, weights=cases)
    return "rho", patients * (patients - 1) / 2, resampled_rho(predicted, response, counts)


def _with_interval(measure: str, draws: np.ndarray) -> Row:
    limits, (low, high) = LIMITS[measure], percentile_interval(draws[1:])
    return {measure: draws[0], f"{limits}_low": low, f"{limits}_high": high}
