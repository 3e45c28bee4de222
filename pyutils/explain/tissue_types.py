"""Which tissue type carries a target, and whether by its amount or its appearance.

A prediction is linear in the patient's mean tile. If a type has the share π and the mean tile m in the patient, and
the mean tile μ in the cohort, then

    prediction = Σ π w·μ  (how much of each type)  +  Σ π w·(m − μ)  (how each type looks)

A term's share of the signal is its covariance with the target within hospitals, over the prediction's in all.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated

import numpy as np
import pandas as pd

from pyutils.predict.endpoints import Endpoint
from pyutils.predict.fold_models import HeldOut
from pyutils.predict.study import Study
from pyutils.stats.bootstrap import resample_counts, with_original
from pyutils.stats.correlation import column_ranks, pearson
from pyutils.stats.estimate import Estimate
from pyutils.stats.shares import share_of, within
from pyutils.tables.parquet import Table

RESAMPLES = 1000
# A type carries a target from this share of its signal on.
CARRIES = 0.1
AMOUNT, APPEARANCE, EITHER, SITE = "amount", "appearance", "either", "site"


@dataclass(frozen=True)
class Looks:
    """A patient's mean tile is the sum over types of `shares` times `means`."""

    patients: list[str]
    shares: np.ndarray  # (patients, types)
    means: np.ndarray  # (patients, types, dimensions); 0 for a type that the patient lacks

    def usual(self, rows: np.ndarray) -> np.ndarray:
        """`(types, dimensions)`: the mean tile of each type in those patients together."""
        shares = self.shares[rows]
        return np.asarray(np.einsum("pt,ptd->td", shares, self.means[rows]) / shares.sum(axis=0)[:, None].clip(1e-12))


@dataclass(frozen=True, kw_only=True)
class TypeCarrier:
    target: str
    features: str
    type: str | None = None  # None for the hospital
    part: str
    share: Annotated[Estimate, "ci"]
    direction: int | None = None
    class_: str | None = None
    carries: bool
    n: int


TYPE_CARRIERS = Table("tissue_carriers", TypeCarrier)


def split_predictions(looks: Looks, rows: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The `(patients, types)` terms of amount and of appearance, for those `rows`, each with its own `weights`.

    They add up to each prediction, less what its model predicts for the cohort's mean tile.
    """
    shares, common = looks.shares[rows], looks.shares[rows].mean(axis=0)
    usual, theirs = weights @ looks.usual(rows).T, np.einsum("ptd,pd->pt", looks.means[rows], weights)
    # More of one type is less of the others, so an amount counts against some level. The median type's puts a change
    # on the one type that stands apart, even if that is most of the tissue.
    level = np.median(usual[:, common > 0], axis=1, keepdims=True)
    return (shares - common) * (usual - level), shares * (theirs - usual)


def with_amount(appearance: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The part of each type's `(patients, types)` appearance that a line through its share explains. Both are centred.

    Tiles at a type's edge hold other tissue too. The more there is of a type, the purer its tiles, so an amount alone
    changes how they look.
    """
    return np.asarray(shares * (shares * appearance).sum(axis=0) / np.square(shares).sum(axis=0).clip(1e-12))


def type_carriers(
    looks: Looks, names: Sequence[str], held_out: HeldOut, study: Study, target: str, *, encoder: str, named: bool
) -> Iterator[TypeCarrier]:
    """Unnamed types may split one tissue by its look, so their two terms are given together."""
    models = {(model.fold, model.class_): model.weights for model in held_out.models if model.target == target}
    row_of = pd.Series(range(len(looks.patients)), looks.patients)
    patients = [patient for patient in study.patients(target, row_of) if patient in held_out.fold_of]
    rows, endpoint = row_of[patients].to_numpy(), study.endpoint(target, patients)
    labels, truth = _predicted_columns(endpoint, {label for _, label in models})
    sites = study.sites.reindex(patients).fillna("").to_numpy(str)
    # Hospitals' means differ a little by chance alone, and that much goes back to what happens within them.
    inside = within(truth, sites) * (len(sites) - 1) / max(len(sites) - len(set(sites)), 1)
    products, total, shares = [], np.zeros(len(rows)), within(looks.shares[rows], sites)
    for at, label in enumerate(labels):
        weights = np.array([models[held_out.fold_of[patient], label] for patient in patients])
        amount, appearance = split_predictions(looks, rows, weights)
        purity = with_amount(within(appearance, sites), shares)
        terms = np.hstack([amount + purity, appearance - purity]) if named else amount + appearance
        products.append(within(terms, sites) * inside[:, [at]])
        total += (terms.sum(axis=1) - terms.sum(axis=1).mean()) * (truth[:, at] - truth[:, at].mean())
    if total.sum() <= 0:
        return
    counts = with_original(resample_counts(len(rows), seed=study.seed, resamples=RESAMPLES)).astype(float)
    sums, totals = counts @ np.sum(products, axis=0), counts @ total
    row = partial(TypeCarrier, target=target, features=encoder, n=len(rows))
    if len(set(sites)) > 1:
        share = _share(totals - sums.sum(axis=1), totals)
        yield row(part=SITE, share=share, carries=share.value >= CARRIES and share.low > 0)
    common = looks.shares[rows].mean(axis=0)
    for number, part in enumerate((AMOUNT, APPEARANCE) if named else (EITHER,)):
        columns = number * len(names) + np.arange(len(names))
        for at, (name, column) in enumerate(zip(names, columns, strict=True)):
            share, most = _share(sums[:, column], totals), int(np.argmax([each[:, column].sum() for each in products]))
            # A change in every tile alike gives each type its share of the tissue, and is carried by none.
            evenly = 0 if part == AMOUNT else common[at] * sums[:, columns].sum(axis=1).clip(0)
            carries = share.value >= CARRIES and _share(sums[:, column] - evenly, totals).low > 0
            direction = None if part == APPEARANCE else _direction(shares[:, [at]], inside[:, [most]])
            yield row(type=name, part=part, share=share, direction=direction, class_=labels[most], carries=carries)


def _predicted_columns(endpoint: Endpoint, with_models: set[str | None]) -> tuple[list[str | None], np.ndarray]:
    """The classes that have a model, and their `(patients, classes)` truth as it is scored."""
    columns = [at for at, label in enumerate(endpoint.labels) if label in with_models]
    truth = column_ranks(endpoint.response) if endpoint.ranked else endpoint.response
    return [endpoint.labels[at] for at in columns], truth[:, columns]


def _share(part: np.ndarray, total: np.ndarray) -> Estimate:
    """The first of each is the cohort's own, and the others are its resamples'."""
    return share_of(part[1:], total[1:], share=part[0] / total[0])


def _direction(shares: np.ndarray, truth: np.ndarray) -> int | None:
    """Whether the target rises or falls with the type's share, if that is clear."""
    (r,) = pearson(shares, truth)
    return int(np.sign(r)) if abs(r) * np.sqrt(len(truth)) > 2 else None
