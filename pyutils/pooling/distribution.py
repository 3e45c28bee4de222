"""Where a run's patients lay in embedding space, so that its models can tell features that they were not made for.

Distance alone does not do that: on TCGA, a new hospital can lie farther away than another encoder's features. What
another encoder loses is the structure, so that is measured too. Each measure is 1 for the median training patient,
taken as if they were new.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import eigh

from pyutils.pooling.patients import read_representation
from pyutils.stats.correlation import pearson
from pyutils.store.upgrades import named_among, patient_site
from pyutils.tables.parquet import Provenance, Table, stamp_of
from pyutils.tables.results import PATIENTS
from pyutils.task.errors import Messages, examples

ARRAYS = ("mean", "deviation", "axes", "variances", "usual")
# There is at most one component for this many patients, so that none stands for one patient.
MOST_COMPONENTS, PATIENTS_PER_COMPONENT = 32, 5
FOLDS, FEWEST_PATIENTS = 5, 10
# Distances past the first are a shift, such as a new hospital's. Those past the second are no shift of tissue.
SHIFTED, FAR = 1.25, 5
# Embeddings may be this many times longer or shorter than the training patients'.
SCALE = 3
# Structure is judged where the training patients have this much of it, in this many dimensions, and is lost below
# this share of theirs.
CLEAR, FEWEST_DIMENSIONS, LOST = 0.2, 16, 0.2
# With this many patients a group has a mean of its own.
GROUP = 5
# How its warnings end. They name no patient, so the report for sharing has them too.
CHECK, DOUBT = CAUTIONS = (
    "Check the predictions against measured values before you rely on them.",
    "The predictions may mean nothing.",
)


@dataclass(frozen=True)
class NamedArray:
    name: str
    values: np.ndarray


DISTRIBUTION = Table("distribution", NamedArray)


class Measures(NamedTuple):
    distance: float  # Mahalanobis's, along the leading components and over all other directions together
    length: float
    profile: float  # the correlation with the mean embedding, across dimensions
    alignment: float  # the share of the variation that lies along the leading components, beyond chance


@dataclass(frozen=True)
class Distribution:
    mean: np.ndarray  # (dimensions,)
    deviation: np.ndarray  # (dimensions,)
    axes: np.ndarray  # (components, dimensions)
    variances: np.ndarray  # (components + 1,): along each axis, and then along any other direction
    usual: np.ndarray  # (Measures,): of the median training patient

    def each_patient(self, embeddings: np.ndarray) -> np.ndarray:
        """`(patients, Measures)` from `(patients, dimensions)`, not yet relative to `usual`."""
        standardised = (embeddings - self.mean) / self.deviation
        scores = standardised @ self.axes.T
        rest = np.square(standardised - scores @ self.axes).sum(axis=1)
        distance = np.sqrt(np.square(scores) @ (1 / self.variances[:-1]) + rest / self.variances[-1])
        profile = pearson(embeddings.T, np.broadcast_to(self.mean, embeddings.shape).T)
        alignment = self._alignment(standardised)
        if len(embeddings) >= GROUP:
            # A hospital's own shift may point anywhere, while its patients still differ as others do.
            alignment = np.maximum(alignment, self._alignment(standardised - standardised.mean(axis=0)))
        return np.column_stack([distance, np.linalg.norm(embeddings, axis=1), profile, alignment])

    def measures(self, embeddings: np.ndarray) -> Measures:
        """Of the median patient. Structure that the training patients lack cannot be lost, and counts as 1."""
        relative = np.median(self.each_patient(embeddings), axis=0) / self.usual.clip(1e-12)
        judged = (self.usual[2:] >= CLEAR) & (len(self.mean) >= FEWEST_DIMENSIONS)
        return Measures(*relative[:2], *np.where(judged, relative[2:], 1))

    def _alignment(self, centred: np.ndarray) -> np.ndarray:
        share = np.square(centred @ self.axes.T).sum(axis=1) / np.square(centred).sum(axis=1).clip(1e-300)
        chance = len(self.axes) / len(self.mean)
        return np.asarray((share - chance) / (1 - chance))


def fit_distribution(embeddings: np.ndarray) -> Distribution | None:
    """From `(patients, dimensions)`. None if they are too few to say what is usual."""
    if len(embeddings) < FEWEST_PATIENTS:
        return None
    fold = np.arange(len(embeddings)) % FOLDS
    held_out = [_fit(embeddings[fold != at]).each_patient(embeddings[fold == at]) for at in range(FOLDS)]
    return replace(_fit(embeddings), usual=np.median(np.vstack(held_out), axis=0))


def why_foreign(measures: Measures) -> str | None:
    """Why these cannot be features of the training patients' kind, as the end of a sentence."""
    if not 1 / SCALE < measures.length < SCALE:
        return f"are {measures.length:.2g} times as long as theirs"
    if measures.profile < LOST:
        return "are high and low in other dimensions than theirs"
    if measures.alignment < LOST:
        return "vary in other directions than theirs"
    return f"lie {measures.distance:.1f} times as far from their mean as they did" if measures.distance > FAR else None


def _fit(embeddings: np.ndarray) -> Distribution:
    patients, dimensions = embeddings.shape
    mean, deviation = embeddings.mean(axis=0), embeddings.std(axis=0)
    # A dimension that hardly varies, such as a dead unit, must not decide the distance alone.
    deviation = deviation.clip(max(np.sqrt(np.square(deviation).mean()) / 4, 1e-12))
    standardised = (embeddings - mean) / deviation
    count = min(MOST_COMPONENTS, patients // PATIENTS_PER_COMPONENT, dimensions // 4)
    variances, axes = np.empty(0), np.empty((dimensions, 0))
    if count:
        covariance = standardised.T @ standardised / patients
        variances, axes = eigh(covariance, subset_by_index=(dimensions - count, dimensions - 1))
    rest = (np.square(standardised).sum() / patients - variances.sum()) / (dimensions - count)
    return Distribution(mean, deviation, axes.T, np.append(variances, rest).clip(1e-9), usual=np.ones(4))


def write_distribution(path: Path, distribution: Distribution | None, stamp: Provenance) -> None:
    rows = [NamedArray(name, getattr(distribution, name).ravel()) for name in ARRAYS if distribution]
    DISTRIBUTION.write(path, rows, stamp)


def read_distribution(path: Path) -> Distribution | None:
    """From the file that `models/` has, or from the mean embeddings of a results folder."""
    if stamp_of(path).get("kind") != DISTRIBUTION.name:
        return fit_distribution(read_representation(path)[0].to_numpy())
    arrays = {row.name: row.values for row in DISTRIBUTION.rows(path)}
    if not arrays:
        return None
    arrays["axes"] = arrays["axes"].reshape(-1, len(arrays["mean"]))
    return Distribution(**arrays)


def training_sites(paths: Iterable[Path]) -> list[str]:
    """The training patients' hospitals, from their table or as a distribution lists them."""
    sites = []
    for path in paths:
        if (stamp := stamp_of(path))["kind"] == PATIENTS.name:
            named = [patient_site(row.patient_id, row.site) for row in PATIENTS.rows(path) if row.included and row.site]
            sites += list(dict.fromkeys(named))
        sites += stamp.get("sites", [])
    return sites


def shift_messages(
    trained: Distribution | None,
    embeddings: pd.DataFrame,
    sites: pd.Series,
    *,
    known_sites: Iterable[str],
    encoder: str,
    allowed: bool,
) -> Messages:
    """The problems that stop the run unless they are `allowed`, and the warnings. Both frames are by patient."""
    sites, warnings = sites.reindex(embeddings.index).dropna(), []
    if (known := list(known_sites)) and (new := sorted(set(sites) - named_among(known, set(sites)))):
        warnings.append(
            f"{sites.isin(new).sum():,} of {len(embeddings):,} patients are from hospitals that the saved models have "
            f"not seen: {examples(new, 10)}. {CHECK}"
        )
    if trained is None:
        return Messages([], [*warnings, f"The saved run had too few patients to say whether {encoder}'s features fit."])
    groups = {"this cohort": embeddings}
    groups |= {f"hospital {site}": group for site, group in embeddings.groupby(sites) if len(group) >= GROUP}
    measured = {name: trained.measures(group.to_numpy()) for name, group in groups.items()}
    for name, measures in measured.items():
        if why := why_foreign(measures):
            finding = (
                f"The features of {name} under the name '{encoder}' seem to be another encoder's than those of the "
                f"saved models' training patients: they {why}."
            )
            if allowed:
                return Messages([], [*warnings, f"{finding} {DOUBT}"])
            remedy = "Extract them with the same model and settings. If they are right, set --allow_mixed_features."
            return Messages([f"--apply: {finding} {remedy}"], warnings)
    if shifted := [name for name, measures in measured.items() if measures.distance > SHIFTED]:
        shifted = shifted[:1] if shifted[0] == "this cohort" else shifted
        warnings.append(
            f"The features of {examples(shifted, 10)} lie up to {max(measured[n].distance for n in shifted):.1f} times "
            f"as far from the training patients' mean as theirs did ({encoder}), as a new hospital's or scanner's do. "
            f"{CHECK}"
        )
    return Messages([], warnings)
