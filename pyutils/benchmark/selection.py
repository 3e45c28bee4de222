"""Conclusions across cells: multiplicity, the best encoder, and ridge against the graph decoder."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import asdict

import numpy as np
import pandas as pd

from pyutils.benchmark.comparisons import contrast
from pyutils.benchmark.endpoints import Endpoint
from pyutils.benchmark.study import Study
from pyutils.benchmark.tables import CELL, Findings, by_target
from pyutils.benchmark.verdict import ALPHA
from pyutils.cohort.targets import MIN_PATIENTS
from pyutils.stats.bootstrap import resample_counts, resampled_rho
from pyutils.stats.correlation import rho
from pyutils.stats.multiplicity import benjamini_hochberg, holm
from pyutils.stats.paired import widened
from pyutils.stats.permutation import p_value
from pyutils.tables.parquet import Row


def add_holm(rows: list[Row], family: Callable[[Row], Hashable] = lambda row: None) -> None:
    """Give each row a `p_holm` and a false discovery rate `q`, corrected among the rows of its family."""
    families = defaultdict(list)
    for row in rows:
        families[family(row)].append(row)
    for members in families.values():
        p = np.array([row.get("p") for row in members], float)
        for row, strict, q in zip(members, holm(p), benjamini_hochberg(p), strict=True):
            row["p_holm"], row["q"] = (None, None) if np.isnan(strict) else (float(strict), float(q))


def statistic(cell: Row) -> float:
    """What its null is of."""
    return float(cell.get("statistic") or cell.get("rho") or 0)


def selected_p(cells: list[Row], permutations: int) -> float:
    """The p of the first of these cells, given that it was chosen from them.

    That is against the best of their nulls. If one was stopped early, Bonferroni's bound serves instead.
    """
    if all(len(cell["null"]) == permutations for cell in cells):
        return p_value(statistic(cells[0]), np.max([cell["null"] for cell in cells], axis=0))
    return min(1.0, len(cells) * p_value(statistic(cells[0]), np.asarray(cells[0]["null"])))


def primary_cells(found: Findings, target: str) -> list[Row]:
    """The mean-pooled encoders' scores on the patient folds, each with its `null`, best first; the unscored last."""
    nulls = {tuple(row[key] for key in CELL): row["rho"] for row in found["nulls"]}
    rows = [
        row for row in found["scores"] if (row["target"], row["role"], row["split"]) == (target, "primary", "patient")
    ]
    cells = [row | {"null": nulls.get(tuple(row[key] for key in CELL))} for row in rows]
    return sorted(cells, key=lambda cell: (cell["null"] is None, -statistic(cell), cell["features"]))


def best_encoders(found: Findings, study: Study) -> list[Row]:
    """For each target: the best of several encoders, its p as their best, and those that cannot be told from it."""
    predictions, scores, rows = _predictions(found, "ridge"), by_target(found, "scores", "nulls"), []
    for target in study.targets:
        cells = primary_cells(scores[target], target)
        if len(cells) < 2:
            continue
        if cells[-1]["null"] is None:
            rows.append({"target": target, "reason": f"{cells[-1]['features']} could not be scored"})
            continue
        best, tied = cells[0], []
        for other in cells[1:]:
            first, second = (_table(predictions[target, cell["features"]]) for cell in (best, other))
            shared = list(first.index.intersection(second.index))
            if len(shared) >= MIN_PATIENTS:
                endpoint = study.endpoint(target, shared)
                pair = [_columns(table.loc[shared], endpoint) for table in (first, second)]
                row = contrast(pair[0], pair[1], endpoint.response, study, ranked=endpoint.ranked)
                found["comparisons"].append(
                    row | {"target": target, "features": best["features"], "against": other["features"]}
                )
                # The best was chosen after looking, so any pair of encoders could have been this one.
                if row["difference"] > 0 and row["p"] * len(cells) * (len(cells) - 1) / 2 <= ALPHA:
                    continue
            tied.append(other["features"])
        p = selected_p(cells, study.permutations)
        rows.append({"target": target, "features": best["features"], "rho": best["rho"], "p": p, "tied_with": tied})
    add_holm(rows)
    return rows


def decoders(found: Findings, study: Study) -> list[Row]:
    """Ridge minus the graph decoder, averaged over cells. One resample of patients serves all of them."""
    graphs = _predictions(found, "graph")
    if not (cells := sorted(graphs)):
        return []
    ridges = _predictions(found, "ridge")
    patients = pd.Index(sorted({row["patient_id"] for rows in graphs.values() for row in rows}))
    counts = resample_counts(len(patients), seed=study.seed)
    scores, resampled = [], []
    for cell in cells:
        tables = _table(ridges[cell]), _table(graphs[cell])
        endpoint, own = study.endpoint(cell[0], list(tables[1].index)), counts[:, patients.get_indexer(tables[1].index)]
        pair = [_columns(table, endpoint) for table in tables]
        scores.append([rho(model, endpoint.response, ranked=endpoint.ranked) for model in pair])
        resampled.append(
            np.subtract(*(resampled_rho(model, endpoint.response, own, ranked=endpoint.ranked) for model in pair))
        )
    by_ridge, by_graph = np.transpose(scores)
    difference = widened(float(np.mean(by_ridge - by_graph)), np.mean(resampled, axis=0))
    means = {"ridge": by_ridge.mean(), "graph": by_graph.mean(), "ridge_wins": int(np.sum(by_ridge > by_graph))}
    return [{"cells": len(cells), "n": len(patients), **means, **asdict(difference)}]


def _predictions(found: Findings, model: str) -> dict[tuple[str, str], list[Row]]:
    """A model's mean-pooled predictions on the patient folds, by target and features."""
    rows = defaultdict(list)
    for row in found["predictions"]:
        if (row["model"], row["pooling"], row["split"]) == (model, "mean", "patient"):
            rows[row["target"], row["features"]].append(row)
    return rows


def _table(predictions: list[Row]) -> pd.DataFrame:
    """`(patients, classes)`. The one column of any other target is called ""."""
    values = pd.Series({(row["patient_id"], row.get("class") or ""): row["predicted"] for row in predictions})
    return values.unstack()


def _columns(table: pd.DataFrame, endpoint: Endpoint) -> np.ndarray:
    return np.asarray(table[[label or "" for label in endpoint.labels]].to_numpy())
