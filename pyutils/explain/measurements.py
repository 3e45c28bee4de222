"""What carries each target: the share of its signal that goes with the site, and with each control column."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from operator import add
from typing import Annotated

import numpy as np
import pandas as pd

from pyutils.predict.competitor import refusal
from pyutils.predict.control_set import ControlSet, gates_of
from pyutils.predict.predictions import Predictions
from pyutils.predict.study import Study
from pyutils.stats.bootstrap import resample_counts
from pyutils.stats.correlation import column_ranks
from pyutils.stats.estimate import Estimate
from pyutils.stats.shares import Measurements, share_of
from pyutils.tables.families import KNOWN, UNEXPLAINED

NONE_OF_THESE = "none of these"
RESAMPLES = 200


@dataclass(frozen=True)
class Carrier:
    target: str
    features: str
    carrier: str
    family: str
    share: Annotated[Estimate, "ci"]
    direction: int | None = None  # whether the target rises or falls with it
    class_: str | None = None  # of several, the one that it says most about
    n: int = 0


def carriers(predictions: Sequence[Predictions], study: Study) -> list[Carrier]:
    """For targets that have the same controls, in the patients who have all of them."""
    first = predictions[0]
    gates = [controls for _, controls in gates_of(first.target, first.values, study)]
    controls = gates[-1] if gates else ControlSet(study, [], first.patients)
    return [] if refusal(study.folds[controls.patients].to_numpy()) else list(_carriers(predictions, controls))


def _columns(controls: ControlSet, target: str) -> pd.DataFrame:
    """By family, carrier and class. A variable of classes has a column for each, and they are one carrier."""
    study, patients, columns = controls.study, controls.patients, {}
    for family in (family for family in controls.families if family != "site"):
        table = study.known_table(target) if family == KNOWN else study.controls[family]
        # A control's columns are named by their source too.
        for name, values in table.loc[patients].set_axis(table.columns.get_level_values(-1), axis=1).items():
            if (numbers := pd.to_numeric(values, errors="coerce")).count() == values.count():
                carrier, _, label = str(name).partition("=")
                columns[family, carrier, label] = numbers.rank()
            else:
                columns |= {(family, name, label): flags for label, flags in pd.get_dummies(values).items()}
    return pd.DataFrame({key: values for key, values in columns.items() if values.nunique() > 1}, patients, dtype=float)


def _carriers(predictions: Sequence[Predictions], controls: ControlSet) -> Iterator[Carrier]:
    study, patients = controls.study, controls.patients
    columns, positions = _columns(controls, predictions[0].target), defaultdict(list)
    for at, (family, carrier, label) in enumerate(columns):
        positions[family, carrier, bool(label)].append(at)
    counts = resample_counts(len(patients), seed=study.seed, resamples=RESAMPLES)
    sites = np.zeros(len(patients)) if controls.sites is None else controls.sites
    measured = Measurements(columns.to_numpy(), sites, counts)
    for one in predictions:
        endpoint, predicted = one.among(patients, study)
        truth = endpoint.response
        if endpoint.ranked:
            predicted, truth = column_ranks(predicted), column_ranks(truth)
        by_class = [measured.shares(*pair) for pair in zip(predicted.T, truth.T, strict=True)]
        if (whole := reduce(add, by_class)).total.mean() <= 0:
            continue
        row = partial(Carrier, one.target, one.features, n=len(patients))
        if controls.sites is not None:
            yield row("site", "site", share_of(whole.sites, whole.total))
        signs = np.where(measured.inside.T @ truth < 0, -1, 1)
        for (family, carrier, has_classes), places in positions.items():
            most = int(np.argmax([part.columns[:, places].sum() for part in by_class]))
            share = share_of(whole.columns[:, places].sum(axis=1), whole.total)
            yield row(
                carrier, family, share, None if has_classes else int(signs[places[0], most]), endpoint.labels[most]
            )
        rest = whole.total - whole.sites - whole.columns.sum(axis=1)
        yield row(NONE_OF_THESE, UNEXPLAINED, share_of(rest, whole.total))
