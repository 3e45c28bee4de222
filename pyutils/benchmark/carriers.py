"""What carries each target: the share of its signal that goes with the site, and with each control column."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from operator import add

import numpy as np
import pandas as pd

from pyutils.benchmark.ensemble import Predictions
from pyutils.benchmark.given import gates_of
from pyutils.benchmark.harness import refusal
from pyutils.benchmark.study import Study
from pyutils.benchmark.tables import Findings, findings
from pyutils.stats.bootstrap import resample_counts
from pyutils.stats.correlation import column_ranks
from pyutils.stats.shares import Measurements, share_of
from pyutils.tables.families import KNOWN, UNEXPLAINED
from pyutils.tables.parquet import Row

NONE_OF_THESE = "none of these"
RESAMPLES = 200


def carriers(predictions: Sequence[Predictions], study: Study) -> Findings:
    """For targets that have the same controls, in the patients who have all of them."""
    first, found = predictions[0], findings()
    gates = list(gates_of(first.target, first.values, study))
    families, patients = gates[-1][1:] if gates else ([], list(first.values.index))
    if not refusal(study.folds[patients].to_numpy()):
        found["carriers"] = list(_carriers(predictions, study, families, patients))
    return found


def shown_signals(found: Findings) -> list[Row]:
    """The encoders' scores for the targets that they were shown to predict."""
    judged = {row["target"] for row in found["verdicts"] if row["predicted"]}
    primary = (row for row in found["scores"] if (row["role"], row["split"]) == ("primary", "patient"))
    return [row for row in primary if row["target"] in judged and (row.get("ci_low") or 0) > 0]


def of_predicted_targets(found: Findings) -> list[Row]:
    """A signal that was not shown has no carriers: its shares would be those of noise."""
    shown = {row["target"] for row in found["verdicts"] if row["predicted"]}
    return [row for row in found["carriers"] if row["target"] in shown]


def _columns(study: Study, families: list[str], target: str, patients: list[str]) -> pd.DataFrame:
    """By family, carrier and class. A variable of classes has a column for each, and they are one carrier."""
    columns = {}
    for family in (family for family in families if family != "site"):
        table = study.known_table(target) if family == KNOWN else study.controls[family]
        # A control's columns are named by their source too.
        for name, values in table.loc[patients].set_axis(table.columns.get_level_values(-1), axis=1).items():
            if (numbers := pd.to_numeric(values, errors="coerce")).count() == values.count():
                carrier, _, label = str(name).partition("=")
                columns[family, carrier, label] = numbers.rank()
            else:
                columns |= {(family, name, label): own for label, own in pd.get_dummies(values).items()}
    return pd.DataFrame({key: own for key, own in columns.items() if own.nunique() > 1}, patients, dtype=float)


def _carriers(
    predictions: Sequence[Predictions], study: Study, families: list[str], patients: list[str]
) -> Iterator[Row]:
    columns, positions = _columns(study, families, predictions[0].target, patients), defaultdict(list)
    for at, (family, carrier, label) in enumerate(columns):
        positions[family, carrier, bool(label)].append(at)
    sites = study.sites[patients].to_numpy(str) if "site" in families else np.zeros(len(patients))
    counts = resample_counts(len(patients), seed=study.seed, resamples=RESAMPLES)
    measured = Measurements(columns.to_numpy(), sites, counts)
    for one in predictions:
        endpoint, predicted = one.among(patients, study)
        truth = endpoint.response
        if endpoint.ranked:
            predicted, truth = column_ranks(predicted), column_ranks(truth)
        by_class = [measured.shares(*pair) for pair in zip(predicted.T, truth.T, strict=True)]
        if (whole := reduce(add, by_class)).total.mean() <= 0:
            continue
        cell = {"target": one.target, "features": one.features, "n": len(patients)}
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
