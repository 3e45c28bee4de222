"""The slides beside what is already known: each alone, both together, and within each level of the known."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from pyutils.benchmark.comparisons import Given
from pyutils.benchmark.endpoints import Endpoint, Survival
from pyutils.benchmark.harness import Competitor, by_patients, evaluated, refusal
from pyutils.benchmark.study import Study
from pyutils.benchmark.tables import Findings, findings
from pyutils.cohort.targets import MIN_PATIENTS
from pyutils.stats.bootstrap import percentile_interval, resample_counts, resampled_auc, resampled_rho
from pyutils.tables.families import KNOWN
from pyutils.tables.parquet import Row

LARGE_SITE = 20
# In `level`, the mean over a variable's levels.
WITHIN = "within levels"
THIRDS = ("lowest third", "middle third", "highest third")


def beside_known(embedding: Competitor, study: Study) -> Findings:
    """The table `known`, on the patients who have both."""
    found = findings()
    if KNOWN not in study.controls:
        return found
    rival = Competitor(KNOWN, study.controls[KNOWN], "control")
    for patients, names in by_patients(study, embedding.values, rival.values):
        if (given := Given.of(study, [KNOWN], patients)).refusal:
            continue
        together = given.question(embedding.arrays(patients), embedding.components)
        for name in names:
            if not (endpoint := study.endpoint(name, patients)).varies:
                continue
            added, left = together.outcome(endpoint.response, len(endpoint.labels))
            predicted = {
                "known": endpoint.predict(rival.fit(patients, given.folds), given.folds),
                "slides": endpoint.predict(embedding.fit(patients, given.folds), given.folds),
                "both": endpoint.response - left + added,
            }
            cell = {"target": name, "features": embedding.features, "known": study.known_of(name)}
            found["known"] += [
                cell | {"model": model} | evaluated(endpoint, own, None, seed=study.seed)
                for model, own in predicted.items()
            ]
    return found


def strata(embedding: Competitor, study: Study) -> Findings:
    """The same out-of-fold predictions, scored among patients who are alike in one thing."""
    found = findings()
    for patients, names in by_patients(study, embedding.values):
        if refusal(folds := study.folds[patients].to_numpy()):
            continue
        for name in names:
            endpoint = study.endpoint(name, patients)
            predicted = pd.DataFrame(
                endpoint.predict(embedding.fit(patients, folds), folds), patients, _names(endpoint)
            )
            variables = {own: _levels(study.known[own]) for own in study.known_of(name)} | {"site": study.sites}
            for by, levels in variables.items():
                fewest, levels = LARGE_SITE if by == "site" else MIN_PATIENTS, levels.reindex(patients).dropna()
                cell = {"target": name, "features": embedding.features, "by": by}
                found["strata"] += [cell | row for row in _within(study, name, predicted, levels, fewest)]
    return found


def _names(endpoint: Endpoint) -> list[str]:
    return [label or "" for label in endpoint.labels]


def _levels(values: pd.Series) -> pd.Series:
    if not pd.api.types.is_numeric_dtype(values):
        return values
    return np.ceil(3 * values.rank(pct=True)).map(dict(enumerate(THIRDS, 1)))


def _within(study: Study, target: str, predicted: pd.DataFrame, levels: pd.Series, fewest: int) -> Iterator[Row]:
    """A row for each level with the `fewest` patients, and one for the mean of all, weighted by their pairs."""
    scored, sizes = [], []
    for level, own in levels.groupby(levels) if levels.nunique() > 1 else ():
        if (endpoint := study.endpoint(target, list(own.index))).varies:
            columns = predicted.loc[own.index, _names(endpoint)].to_numpy()
            measure, pairs, draws = _measured(endpoint, columns, study, target)
            scored.append((pairs, draws))
            sizes.append(len(own))
            if len(own) >= fewest:
                yield {"level": level, "n": len(own), **_with_interval(measure, draws)}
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
    limits = {"rho": "ci", "auc": "auc", "c_index": "c"}[measure]
    low, high = percentile_interval(draws[1:])
    return {measure: draws[0], f"{limits}_low": low, f"{limits}_high": high}
