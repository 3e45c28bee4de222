"""The paper's harness: one set of features on every target, in one draw of folds, against its permutation null."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd

from pyutils.benchmark.tables import BenchmarkTables, Cell, ClassScore, Null, Score
from pyutils.predict.competitor import MIN_SITES, Competitor, by_patients, fold_draws, refusal, site_folds
from pyutils.predict.endpoints import Endpoint
from pyutils.predict.permutation_test import PermutationResult, PermutationTest
from pyutils.predict.predictions import Predictions
from pyutils.predict.study import Study, rows_of, varies
from pyutils.stats.bootstrap import estimate, resample_counts, resampled_auc, with_original
from pyutils.stats.correlation import rho
from pyutils.stats.permutation import p_value
from pyutils.verdict.scores import NullSummary, Significance, measured, two_classes
from pyutils.verdict.tables import Split


def score(competitor: Competitor, study: Study, *, split: Split = "patient") -> BenchmarkTables:
    """Scores, nulls and out-of-fold predictions. The `site` split holds out, permutes within and resamples sites."""
    study = study.further if split == "site" or competitor.role == "control" else study
    groups = by_patients(study, competitor.values, *([study.sites] if split == "site" else []))
    return BenchmarkTables.joined([_score_group(competitor, study, split, *group) for group in groups])


def cell_predictions(cell: Cell, predictions: Predictions, study: Study, folds: np.ndarray) -> pd.DataFrame:
    """Its rows of the table `predictions`."""
    every_fold = np.tile(folds, predictions.values.shape[1])
    return predictions.rows(study, pooling=cell.pooling, model=cell.model, split=cell.split, fold=every_fold)


def _score_group(
    competitor: Competitor, study: Study, split: Split, patients: list[str], targets: list[str]
) -> BenchmarkTables:
    folds, sites = study.folds[patients].to_numpy(), None
    if split == "site":
        folds, sites = site_folds(study, patients), study.sites[patients].to_numpy(str)
    reason = refusal(folds)
    if sites is not None and len(set(sites)) < MIN_SITES:
        reason = f"its patients are from {len(set(sites))} sites, and holding sites out needs {MIN_SITES}"
    if not reason and competitor.features != "intercept" and not varies(rows_of(competitor.values, patients)):
        reason = "every patient has the same features"
    endpoints = {name: study.endpoint(name, patients, sites) for name in targets} if not reason else {}
    endpoints = {name: endpoint for name, endpoint in endpoints.items() if endpoint.varies}
    reason = reason or "the target is the same in all who have these features"
    cells = {name: Cell(name, competitor.features, competitor.pooling, competitor.model, split) for name in targets}
    rows = {name: Score(cell=cells[name], n=len(patients), role=competitor.role, reason=reason) for name in targets}
    unscored = BenchmarkTables(scores=[row for name, row in rows.items() if name not in endpoints])
    if not endpoints:
        return unscored
    model = competitor.fit(patients, folds, study.threads)
    results = (
        {} if competitor.untested else _tested(PermutationTest(model, sites), competitor, study, patients, endpoints)
    )
    is_repeated = split == "patient" and study.repeats > 1 and competitor.takes_any_folds
    ranges = _ranges(competitor, study, patients, endpoints) if is_repeated else {}
    is_primary = (competitor.role, split) == ("primary", "patient")

    def scored(name: str) -> BenchmarkTables:
        endpoint, result = endpoints[name], results.get(name)
        predicted = endpoint.predict(model, folds)
        predictions = Predictions.of(name, competitor.features, patients, endpoint, predicted)
        predictions = competitor.calibrated(predictions, study) if is_primary else predictions
        row = replace(
            rows[name],
            measures=measured(endpoint, predicted, seed=study.seed, clusters=sites),
            test=Significance.of(result.statistic, result.null) if result else None,
            null=NullSummary.of(result) if result else None,
            reason=competitor.untested,
            rho_min=min(ranges.get(name, ()), default=None),
            rho_max=max(ranges.get(name, ()), default=None),
            kind=endpoint.kind,
            two_classes=two_classes(study, name, endpoint, predicted),
        )
        tables = BenchmarkTables(scores=[row], predictions=cell_predictions(row.cell, predictions, study, folds))
        tables.nulls = [Null(row.cell, result.null)] if result else []
        if result and endpoint.kind == "classes" and is_primary:
            tables.classes = list(_each_class(row.cell, endpoint, predicted, result, study.seed))
        return tables

    with ThreadPoolExecutor(study.threads) as pool:
        return BenchmarkTables.joined([*pool.map(scored, endpoints), unscored])


def _tested(
    test: PermutationTest, competitor: Competitor, study: Study, patients: list[str], endpoints: Mapping[str, Endpoint]
) -> dict[str, PermutationResult]:
    """For an embedding, several classes are shuffled within sites, whichever the folds are."""
    within = {name: each for name, each in endpoints.items() if each.kind == "classes" and competitor.role != "control"}
    by_site = replace(test, strata=study.sites.reindex(patients).fillna("").to_numpy(str))
    others = {name: endpoint for name, endpoint in endpoints.items() if name not in within}
    return by_site.run_all(within, study) | test.run_all(others, study)


def _each_class(
    cell: Cell, endpoint: Endpoint, predicted: np.ndarray, result: PermutationResult, seed: int
) -> Iterator[ClassScore]:
    """A class's p is against the best of all classes, each measured in the standard deviations of its own null."""
    draws = np.vstack([result.statistics, result.nulls])
    draws = (draws - draws.mean(axis=0)) / draws.std(axis=0).clip(1e-9)
    counts, best = with_original(resample_counts(len(predicted), seed=seed)), draws[1:].max(axis=1)
    for label, scores, flags, observed in zip(endpoint.labels, predicted.T, endpoint.positive.T, draws[0], strict=True):
        area = estimate(resampled_auc(scores, flags, counts))
        yield ClassScore(cell.target, cell.features, class_=label, n=flags.sum(), auc=area, p=p_value(observed, best))


def _ranges(
    competitor: Competitor, study: Study, patients: list[str], endpoints: Mapping[str, Endpoint]
) -> dict[str, list[float]]:
    """Each target's ρ in the study's own folds and in further draws of them."""
    scores: dict[str, list[float]] = {name: [] for name in endpoints}
    for folds in fold_draws(study, patients, study.repeats):
        model = competitor.fit(patients, folds, study.threads)
        for name, endpoint in endpoints.items():
            scores[name].append(rho(endpoint.predict(model, folds), endpoint.response, ranked=endpoint.ranked))
    return scores
