"""Conclusions across cells: the best encoder, and ridge against the graph decoder."""

from collections.abc import Sequence
from itertools import combinations
from math import comb

import numpy as np
import pandas as pd

from pyutils.benchmark.comparisons import contrast
from pyutils.benchmark.tables import BenchmarkTables, BestEncoder, Decoders, Score
from pyutils.cohort.targets import MIN_PATIENTS
from pyutils.predict.predictions import Predictions
from pyutils.predict.study import Study
from pyutils.stats.bootstrap import resample_counts, resampled_rho
from pyutils.stats.correlation import rho
from pyutils.stats.paired import widened
from pyutils.stats.permutation import p_value
from pyutils.verdict.rule import ALPHA
from pyutils.verdict.scores import Significance


def selected_p(statistic: float, nulls: Sequence[np.ndarray], permutations: int) -> float:
    """The p of the first of some cells, given that it was chosen from them.

    That is against the best of their nulls. If one was stopped early, Bonferroni's bound serves instead.
    """
    if all(len(null) == permutations for null in nulls):
        return p_value(statistic, np.max(nulls, axis=0))
    return min(1.0, len(nulls) * p_value(statistic, nulls[0]))


def best_encoders(tables: BenchmarkTables, study: Study) -> BenchmarkTables:
    """With several encoders: each pair's comparison, each target's best, and those that cannot be told from it."""
    primary = [row for row in tables.scores if (row.role, row.cell.split) == ("primary", "patient")]
    if len({row.features for row in primary}) < 2:
        return BenchmarkTables()
    by_target = BenchmarkTables(scores=primary, nulls=tables.nulls, predictions=tables.predictions).by("target")
    return BenchmarkTables.joined([_best(rows, study) for rows in by_target.values() if len(rows.scores) > 1])


def _statistic(score: Score) -> float:
    return score.null.statistic if score.null else -np.inf


def _best(tables: BenchmarkTables, study: Study) -> BenchmarkTables:
    best, *others = ranked = sorted(tables.scores, key=lambda row: (-_statistic(row), row.features))
    if not (ranked[-1].null and best.measures and best.measures.rho):
        return BenchmarkTables(
            best_encoders=[BestEncoder(best.target, reason=f"{ranked[-1].features} could not be scored")]
        )
    predictions, nulls = _predictions(tables.predictions, "ridge"), {row.cell: row.rho for row in tables.nulls}
    comparisons = [
        contrast(first, second, study, with_gain=True)
        for first, second in combinations((predictions[row.target, row.features] for row in ranked), 2)
        if len(first.values.index.intersection(second.values.index)) >= MIN_PATIENTS
    ]
    # The best was chosen after looking, so any pair of encoders could have been this one.
    clear = (row for row in comparisons if row.difference.value > 0 and row.test.p * comb(len(ranked), 2) <= ALPHA)
    beaten = {row.against for row in clear if row.features == best.features}
    test = Significance(selected_p(_statistic(best), [nulls[row.cell] for row in ranked], study.permutations))
    tied = [row.features for row in others if row.features not in beaten]
    chosen = BestEncoder(best.target, best.features, best.measures.rho.value, test, tied)
    return BenchmarkTables(best_encoders=[chosen], comparisons=comparisons)


def decoders(tables: BenchmarkTables, study: Study) -> BenchmarkTables:
    """Ridge minus the graph decoder, averaged over cells. One resample of patients serves all of them."""
    if not any(row.cell.model == "graph" and row.measures for row in tables.scores):
        return BenchmarkTables()
    ridges, graphs = (_predictions(tables.predictions, model) for model in ("ridge", "graph"))
    everyone = pd.Index(sorted({patient for predictions in graphs.values() for patient in predictions.patients}))
    counts = resample_counts(len(everyone), seed=study.seed)
    scores, differences = [], []
    for cell, graph in graphs.items():
        (endpoint, by_graph), (_, by_ridge) = (each.among(graph.patients, study) for each in (graph, ridges[cell]))
        drawn, truth, ranked = counts[:, everyone.get_indexer(graph.patients)], endpoint.response, endpoint.ranked
        scores.append([rho(predicted, truth, ranked=ranked) for predicted in (by_ridge, by_graph)])
        differences.append(
            np.subtract(*(resampled_rho(each, truth, drawn, ranked=ranked) for each in (by_ridge, by_graph)))
        )
    of_ridge, of_graph = np.transpose(scores)
    difference = widened(np.mean(of_ridge - of_graph), np.mean(differences, axis=0))
    wins = int(np.sum(of_ridge > of_graph))
    return BenchmarkTables(
        decoders=[Decoders(len(graphs), len(everyone), of_ridge.mean(), of_graph.mean(), difference, wins)]
    )


def _predictions(rows: pd.DataFrame, model: str) -> dict[tuple[str, str], Predictions]:
    """From the table: a model's mean-pooled predictions on the patient folds, by target and features."""
    rows = rows[(rows["model"] == model) & (rows["pooling"] == "mean") & (rows["split"] == "patient")].fillna(
        {"class": ""}
    )
    return {
        (target, features): Predictions(
            target, features, cell.pivot(index="patient_id", columns="class", values="predicted")
        )
        for (target, features), cell in rows.groupby(["target", "features"])
    }
