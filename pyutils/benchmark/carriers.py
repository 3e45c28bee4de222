"""What carries each target: the share of its signal that goes with the site, and with each control column."""

from collections import defaultdict
from collections.abc import Iterator
from functools import reduce
from operator import add

import numpy as np
import pandas as pd

from pyutils.benchmark.comparisons import gates_of
from pyutils.benchmark.endpoints import Endpoint
from pyutils.benchmark.harness import Competitor, refusal
from pyutils.benchmark.study import Study
from pyutils.benchmark.tables import Findings, findings
from pyutils.stats.bootstrap import resample_counts
from pyutils.stats.correlation import column_ranks
from pyutils.stats.shares import Measurements, share_of
from pyutils.tables.families import KNOWN, UNEXPLAINED
from pyutils.tables.parquet import Row

NONE_OF_THESE = "none of these"
RESAMPLES = 200


def carriers(embedding: Competitor, study: Study) -> Findings:
    """From the out-of-fold predictions, for the patients who have every control of the verdict."""
    groups, found = defaultdict(list), findings()
    for target in study.targets:
        gates = list(gates_of(target, embedding, study))
        families, patients = gates[-1][1:] if gates else ([], study.patients(target, embedding.values))
        if not refusal(study.folds[patients].to_numpy()):
            groups[tuple(families), tuple(patients)].append(target)
    for (given, who), targets in groups.items():
        found["carriers"] += _carriers(embedding, study, list(given), list(who), targets)
    return found


def shown_signals(found: Findings) -> list[Row]:
    """The encoders' scores for the targets that they were shown to predict."""
    judged = {row["target"] for row in found["verdicts"] if row["verdict"] != "no_signal"}
    primary = (row for row in found["scores"] if (row["role"], row["split"]) == ("primary", "patient"))
    return [row for row in primary if row["target"] in judged and (row.get("ci_low") or 0) > 0]


def of_predicted_targets(found: Findings) -> list[Row]:
    """A signal that was not shown has no carriers: its shares would be those of noise."""
    shown = {(row["target"], row["features"]) for row in shown_signals(found)}
    return [row for row in found["carriers"] if (row["target"], row["features"]) in shown]


def _columns(study: Study, families: list[str], target: str, patients: list[str]) -> pd.DataFrame:
    """By family, carrier and class. A variable of classes has a column for each, and they are one carrier."""
    columns = {}
    for family in (family for family in families if family != "site"):
        table = study.known[study.known_of(target)] if family == KNOWN else study.controls[family]
        # A control's columns are named by their source too.
        for name, values in table.loc[patients].set_axis(table.columns.get_level_values(-1), axis=1).items():
            if (numbers := pd.to_numeric(values, errors="coerce")).count() == values.count():
                carrier, _, label = str(name).partition("=")
                columns[family, carrier, label] = numbers.rank()
            else:
                columns |= {(family, name, label): own for label, own in pd.get_dummies(values).items()}
    return pd.DataFrame({key: own for key, own in columns.items() if own.nunique() > 1}, patients, dtype=float)


def _carriers(
    embedding: Competitor, study: Study, families: list[str], patients: list[str], targets: list[str]
) -> Iterator[Row]:
    columns, positions = _columns(study, families, targets[0], patients), defaultdict(list)
    for at, (family, carrier, label) in enumerate(columns):
        positions[family, carrier, bool(label)].append(at)
    sites = study.sites[patients].to_numpy(str) if "site" in families else np.zeros(len(patients))
    counts = resample_counts(len(patients), seed=study.seed, resamples=RESAMPLES)
    measured, folds = Measurements(columns.to_numpy(), sites, counts), study.folds[patients].to_numpy()
    for target in targets:
        endpoint = study.endpoint(target, patients)
        predicted, truth = _as_scored(endpoint, endpoint.predict(embedding.fit(patients, folds), folds))
        by_class = [measured.shares(*pair) for pair in zip(predicted.T, truth.T, strict=True)]
        if (whole := reduce(add, by_class)).total.mean() <= 0:
            continue
        cell = {"target": target, "features": embedding.features, "n": len(patients)}
        if "site" in families:
            yield cell | {"family": "site", "carrier": "site"} | share_of(whole.sites, whole.total)
        signs = np.where(measured.inside.T @ truth < 0, -1, 1)
        for (family, carrier, has_classes), own in positions.items():
            row = (
                cell | {"family": family, "carrier": carrier} | share_of(whole.columns[:, own].sum(axis=1), whole.total)
            )
            most = int(np.argmax([part.columns[:, own].sum() for part in by_class]))
            yield row | {"class": endpoint.labels[most], "direction": None if has_classes else int(signs[own[0], most])}
        rest = whole.total - whole.sites - whole.columns.sum(axis=1)
        yield cell | {"family": UNEXPLAINED, "carrier": NONE_OF_THESE} | share_of(rest, whole.total)


def _as_scored(endpoint: Endpoint, predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    pair = predicted, endpoint.response
    return (column_ranks(pair[0]), column_ranks(pair[1])) if endpoint.ranked else pair
