"""The slides beside what is already known: each alone, both together, and within each level of the known."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from pyutils.cohort.degenerate import FEWEST_DIFFERENT
from pyutils.cohort.ordinal import in_order
from pyutils.cohort.targets import MIN_PATIENTS
from pyutils.predict.control_set import ControlSet
from pyutils.predict.endpoints import Endpoint, Survival
from pyutils.predict.predictions import Predictions
from pyutils.predict.study import Study
from pyutils.stats.adjustment import AdjustedRidge
from pyutils.stats.bootstrap import estimate, resample_counts, with_original
from pyutils.tables.families import KNOWN
from pyutils.verdict.scores import Measures, gain, measured, resampled
from pyutils.verdict.tables import KnownScore, Stratum, SurvivalScore, VerdictTables

LARGE_SITE = 20
# In `level`, the mean over a variable's levels.
WITHIN = "within levels"
THIRDS = ("lowest third", "middle third", "highest third")


def known_columns(predictions: Predictions, study: Study) -> pd.DataFrame:
    """For a clinical model, of the patients who have all of it. Stage and grade are in their order."""
    table = study.known_table(predictions.target)
    patients = study.patients(predictions.target, predictions.values, table)
    return pd.get_dummies(pd.DataFrame({name: in_order(values) for name, values in table.items()}), dtype=float).loc[
        patients
    ]


def beside_known(predictions: Predictions, study: Study) -> VerdictTables:
    """The tables `known` and `survival`, on those who have both. In `both` the slides' score is one more column."""
    target, features = predictions.target, predictions.features
    reason: str | None = "nothing is known of the patients; --survival_covariates and --known name columns"
    if KNOWN in study.controls_of(target):
        patients = list((columns := known_columns(predictions, study)).index)
        endpoint, slides = predictions.among(patients, study)
        alike = None if endpoint.varies else "the patients who have all that is known are all alike"
        reason = ControlSet(study, [KNOWN], patients).refusal or alike
    if reason:
        return VerdictTables(survival=[SurvivalScore(target, features, reason=reason)] * (target in study.events))

    # One draw of folds keeps patients who are alike in all that is known nearly tied, as they should be.
    folds, names = study.folds[patients].to_numpy(), study.known_names(target)
    known, both = (_fitted(endpoint, values, folds) for values in (columns.to_numpy(), np.hstack([columns, slides])))
    of_known, of_slides, of_both = (measured(endpoint, scores, seed=study.seed) for scores in (known, slides, both))
    added, size = gain(endpoint, both, known, seed=study.seed), len(patients)
    tables = VerdictTables()
    tables.known = [
        KnownScore(target, features, model="known", known=names, n=size, measures=of_known),
        KnownScore(target, features, model="slides", known=names, n=size, measures=of_slides),
        KnownScore(target, features, model="both", known=names, n=size, measures=of_both, gain=added),
    ]
    if isinstance(endpoint, Survival):
        row = SurvivalScore(
            target,
            features,
            covariates=names,
            events=int(endpoint.events.sum()),
            c_slides=of_slides.c_index,
            c_clinical=of_known.c_index,
            c_both=of_both.c_index,
            gain=added,
            n=size,
        )
        tables.survival = [row]
    return tables


def _fitted(endpoint: Endpoint, columns: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """Out-of-fold predictions: of a Cox model for survival, and otherwise of ridge."""
    if not isinstance(endpoint, Survival):
        return AdjustedRidge([columns], [folds], columns[:, :0]).predict(endpoint.response, len(endpoint.labels))
    risk = np.zeros((len(columns), 1))
    for test in (folds == fold for fold in np.unique(folds)):
        risk[test, 0] = endpoint.follow_up.log_hazard(columns, ~test)[test]
    return risk


def strata(predictions: Predictions, study: Study) -> VerdictTables:
    """The same predictions, scored among patients who are alike in one thing."""
    variables = {name: study.known[name] for name in study.known_of(predictions.target)}
    variables["site"] = study.sites.astype(object)
    return VerdictTables(
        strata=[row for by, values in variables.items() for row in _within(predictions, by, values, study)]
    )


def _within(predictions: Predictions, by: str, values: pd.Series, study: Study) -> Iterator[Stratum]:
    """A row for each level with enough patients, and one for the mean of all, weighted by their pairs."""
    levels, measure = (
        values.reindex(predictions.patients).dropna(),
        predictions.among(predictions.patients, study)[0].measure,
    )
    if pd.api.types.is_numeric_dtype(levels):
        levels = np.ceil(3 * levels.rank(pct=True)).map(dict(enumerate(THIRDS, 1)))

    def row(level: str, size: int, scores: np.ndarray) -> Stratum:
        measures = Measures(**{measure: estimate(scores)})
        return Stratum(predictions.target, predictions.features, by=by, level=level, n=size, measures=measures)

    scores, pairs, sizes = [], [], []
    for level, members in levels.groupby(levels) if levels.nunique() > 1 else ():
        endpoint, predicted = predictions.among(list(members.index), study)
        if endpoint.varies:
            counts = with_original(resample_counts(len(members), seed=study.seed))
            scores.append(resampled(measure, endpoint, predicted, counts))
            pairs.append(_pairs(measure, endpoint))
            sizes.append(len(members))
            if len(members) >= (LARGE_SITE if by == "site" else MIN_PATIENTS) and _has_enough_cases(endpoint):
                yield row(level, len(members), scores[-1])
    if sum(pairs):
        yield row(WITHIN, sum(sizes), np.average(scores, axis=0, weights=pairs))


def _has_enough_cases(endpoint: Endpoint) -> bool:
    """With fewer, many a resample has none, and the interval would say nothing."""
    if isinstance(endpoint, Survival):
        return bool(endpoint.events.sum() >= FEWEST_DIFFERENT)
    return bool(len(endpoint.values) - np.unique(endpoint.values, return_counts=True)[1].max() >= FEWEST_DIFFERENT)


def _pairs(measure: str, endpoint: Endpoint) -> float:
    """How many pairs of patients that measure compares."""
    patients, cases = len(endpoint.values), endpoint.positive.sum(axis=0)
    if isinstance(endpoint, Survival):
        return float(endpoint.events.sum() * patients)
    return float(cases @ (patients - cases)) if measure == "auc" else patients * (patients - 1) / 2
