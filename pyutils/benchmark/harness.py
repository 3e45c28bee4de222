"""Score one set of features on every target, against its permutation null."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from pyutils.benchmark.endpoints import CrossValidated, Endpoint, area_under_curve, two_class_measures
from pyutils.benchmark.questions import Answer, Question
from pyutils.benchmark.study import Study, rows_of, varies
from pyutils.benchmark.tables import Findings, findings
from pyutils.cohort.targets import MIN_PATIENTS
from pyutils.stats.bootstrap import percentile_interval, resample_counts, resampled_rho
from pyutils.stats.correlation import as_columns, auc, rho
from pyutils.stats.folds import group_folds, patient_folds
from pyutils.stats.permutation import p_value
from pyutils.stats.ridge import CrossValidatedRidge, Features
from pyutils.tables.parquet import Row

SITE_FOLDS = 5
# Every fold needs a site.
MIN_SITES = SITE_FOLDS
# A fit of this many patients times dimensions takes about 150 MB.
FITS_KEPT, LARGEST_FIT_KEPT = 4, 2_500_000


@dataclass(frozen=True)
class Competitor:
    """Something that predicts the targets. `role` is `primary` (a mean-pooled encoder), `control` or `variant`."""

    features: str
    values: pd.DataFrame
    role: str
    pooling: str = "mean"
    model: str = "ridge"
    components: int | None = None
    decoder: Callable[[np.ndarray, np.ndarray], CrossValidated] | None = None
    by_fold: Mapping[int, pd.DataFrame] | None = None  # in place of `values`, if learned on the study's folds
    untested: str | None = None  # why permuting the target would not be a valid null
    is_fixed: ClassVar[bool] = False  # whether its values are the predictions
    _fits: dict[tuple[tuple[str, ...], bytes], CrossValidated] = field(default_factory=dict, init=False, repr=False)

    def arrays(self, patients: list[str]) -> Features:
        if self.by_fold:
            return {fold: rows_of(values, patients) for fold, values in self.by_fold.items()}
        return rows_of(self.values, patients)

    def fit(self, patients: list[str], folds: np.ndarray) -> CrossValidated:
        """The last few fits are kept, since most tests are of the same patients in the same folds."""
        key = tuple(patients), folds.tobytes()
        if (model := self._fits.pop(key, None)) is None:
            for oldest in list(self._fits)[: 1 - FITS_KEPT]:
                del self._fits[oldest]
            if self.decoder:
                model = self.decoder(rows_of(self.values, patients), folds)
            else:
                model = CrossValidatedRidge(self.arrays(patients), folds, components=self.components)
        if len(patients) * min(self.values.shape) <= LARGEST_FIT_KEPT:
            self._fits[key] = model
        return model


def by_patients(study: Study, *tables: pd.DataFrame | pd.Series) -> Iterator[tuple[list[str], list[str]]]:
    """Patients, with the targets that exactly they can be scored on. Such targets share one decomposition."""
    groups = defaultdict(list)
    for target in study.targets:
        groups[tuple(study.patients(target, *tables))].append(target)
    return ((list(patients), targets) for patients, targets in groups.items())


def fewest_trained_on(folds: np.ndarray) -> int:
    return int(len(folds) - np.unique(folds, return_counts=True)[1].max())


def refusal(folds: np.ndarray) -> str | None:
    if len(folds) < MIN_PATIENTS:
        return f"only {len(folds)} patients have both these features and this target; {MIN_PATIENTS} are needed"
    if fewest_trained_on(folds) < 3:
        return "nearly all of its patients are in one fold, which leaves too few to train on"
    return None


def summary(
    predicted: np.ndarray,
    target: np.ndarray,
    null: np.ndarray | None,
    *,
    seed: int,
    clusters: np.ndarray | None = None,
    ranked: bool = True,
    statistic: float | None = None,
) -> dict[str, Any]:
    """`statistic` is what the null is of, if that is not ρ itself."""
    observed = rho(predicted, target, ranked=ranked)
    counts = resample_counts(len(target), seed=seed, clusters=clusters)
    low, high = percentile_interval(resampled_rho(predicted, target, counts, ranked=ranked))
    positive, two = as_columns(target == target.max()), len(np.unique(target)) == 2
    area = float(auc(as_columns(predicted), positive).mean()) if two and ranked else None
    found = {"n": len(target), "rho": observed, "ci_low": low, "ci_high": high, "auc": area}
    return found if null is None else found | tested(observed if statistic is None else statistic, null)


def tested(statistic: float, null: np.ndarray) -> Row:
    p = p_value(statistic, null)
    return {
        "statistic": statistic,
        "p": p,
        "p_at_floor": p == 1 / (1 + len(null)),
        "permutations": len(null),
        "null_mean": float(null.mean()),
        "null_q95": float(np.quantile(null, 0.95)),
    }


def evaluated(
    endpoint: Endpoint, predicted: np.ndarray, answer: Answer | None, *, seed: int, clusters: np.ndarray | None = None
) -> Row:
    """The summary, with the endpoint's own measures."""
    null, statistic = (answer.null, answer.statistic) if answer else (None, None)
    found = summary(
        predicted, endpoint.response, null, seed=seed, clusters=clusters, ranked=endpoint.ranked, statistic=statistic
    )
    return found | endpoint.measures(predicted, resample_counts(len(predicted), seed=seed, clusters=clusters))


def about_two_classes(study: Study, target: str, endpoint: Endpoint, predicted: np.ndarray) -> Row:
    """Nothing for any other target."""
    if endpoint.kind != "number" or not endpoint.is_flags:
        return {}
    high = endpoint.values.max()
    measures = two_class_measures(predicted[:, 0], endpoint.values == high, specificity=study.specificity)
    return measures | {"positive": study.classes.get(target, [f"{high:g}"])[-1]}


def prediction_rows(endpoint: Endpoint, predicted: np.ndarray, patients: list[str], folds: np.ndarray) -> Iterator[Row]:
    for at, column in enumerate(predicted.T.tolist()):
        for patient, fold, truth, guess in zip(patients, folds.tolist(), endpoint.observed(at), column, strict=True):
            yield truth | {"patient_id": patient, "fold": fold, "predicted": guess}


def site_folds(study: Study, patients: list[str], draw: int = 0) -> np.ndarray:
    """Folds that keep each site whole."""
    return group_folds(study.sites[patients].to_numpy(str), folds=SITE_FOLDS, seed=study.seed, draw=draw)


def fold_draws(study: Study, patients: list[str], count: int) -> list[np.ndarray]:
    """The study's own folds, and then those of further draws that can be used. Folds that the user gave stay alone."""
    draws = [study.folds[patients].to_numpy()]
    for draw in range(1, 1 if study.fixed_folds else count):
        dealt = patient_folds(patients, folds=len(set(draws[0])), seed=study.seed, draw=draw, together=study.twins)
        if not refusal(folds := np.array([dealt[patient] for patient in patients])):
            draws.append(folds)
    return draws


def score(competitor: Competitor, study: Study, *, split: str = "patient") -> Findings:
    """Scores, nulls and out-of-fold predictions. The `site` split holds out, permutes within and resamples sites."""
    study = study.further if split == "site" or competitor.role == "control" else study
    groups = by_patients(study, competitor.values, *([study.sites] if split == "site" else []))
    return findings(*(_score_group(competitor, study, split, patients, targets) for patients, targets in groups))


def _score_group(competitor: Competitor, study: Study, split: str, patients: list[str], targets: list[str]) -> Findings:
    folds, sites = study.folds[patients].to_numpy(), None
    if split == "site":
        folds, sites = site_folds(study, patients), study.sites[patients].to_numpy(str)
    reason = refusal(folds)
    if sites is not None and len(set(sites)) < MIN_SITES:
        reason = f"its patients are from {len(set(sites))} sites, and holding sites out needs {MIN_SITES}"
    if not reason and competitor.features != "intercept" and not varies(rows_of(competitor.values, patients)):
        reason = "every patient has the same features"
    cell = {"split": split} | {key: getattr(competitor, key) for key in ("features", "pooling", "model")}
    endpoints = {name: study.endpoint(name, patients, sites) for name in targets} if not reason else {}
    endpoints = {name: endpoint for name, endpoint in endpoints.items() if endpoint.varies}
    row, unscored = cell | {"role": competitor.role, "n": len(patients)}, findings()
    reason = reason or "the target is the same in all who have these features"
    unscored["scores"] = [row | {"target": name, "reason": reason} for name in targets if name not in endpoints]
    if not endpoints:
        return unscored
    model = competitor.fit(patients, folds)
    answers = {} if competitor.untested else _answers(Question(model, sites), competitor, study, patients, endpoints)

    def one(name: str) -> Findings:
        endpoint, answer, own, found = endpoints[name], answers.get(name), cell | {"target": name}, findings()
        predicted = endpoint.predict(model, folds)
        scored = evaluated(endpoint, predicted, answer, seed=study.seed, clusters=sites)
        scored |= about_two_classes(study, name, endpoint, predicted)
        found["scores"].append(row | own | scored | {"reason": competitor.untested, "kind": endpoint.kind})
        if answer:
            found["nulls"].append(own | {"rho": answer.null})
        if answer and endpoint.kind == "classes" and (competitor.role, split) == ("primary", "patient"):
            found["classes"] = [own | each for each in _each_class(endpoint, predicted, answer, study.seed)]
        found["predictions"] = [own | each for each in prediction_rows(endpoint, predicted, patients, folds)]
        return found

    with ThreadPoolExecutor(study.threads) as pool:
        found = findings(*pool.map(one, endpoints), unscored)
    if split == "patient" and study.repeats > 1 and not (competitor.by_fold or competitor.is_fixed):
        _add_range(found, competitor, study, patients, endpoints)
    return found


def _answers(
    question: Question, competitor: Competitor, study: Study, patients: list[str], endpoints: dict[str, Endpoint]
) -> dict[str, Answer]:
    """For an embedding, several classes are shuffled within sites, whichever the folds are."""
    within = {name: own for name, own in endpoints.items() if own.kind == "classes" and competitor.role != "control"}
    by_site = replace(question, strata=study.sites.reindex(patients).fillna("").to_numpy(str))
    others = {name: own for name, own in endpoints.items() if name not in within}
    return by_site.answers(within, study) | question.answers(others, study)


def _each_class(endpoint: Endpoint, predicted: np.ndarray, answer: Answer, seed: int) -> Iterator[Row]:
    """A class's p is against the best of all classes, each measured in the standard deviations of its own null."""
    draws = np.vstack([answer.statistics, answer.nulls])
    observed, *null = (draws - draws.mean(axis=0)) / draws.std(axis=0).clip(1e-9)
    counts, positive = resample_counts(len(predicted), seed=seed), endpoint.response > 0
    for at, label in enumerate(endpoint.labels):
        area = area_under_curve(predicted[:, [at]], positive[:, [at]], counts)
        yield area | {"class": label, "n": int(positive[:, at].sum()), "p": p_value(observed[at], np.max(null, axis=1))}


def _add_range(
    found: Findings, competitor: Competitor, study: Study, patients: list[str], endpoints: dict[str, Endpoint]
) -> None:
    """The lowest and highest ρ over the study's own folds and further draws of them."""
    rows = {row["target"]: row for row in found["scores"] if "rho" in row}
    scores = {name: [row["rho"]] for name, row in rows.items()}
    for folds in fold_draws(study, patients, study.repeats)[1:]:
        model = competitor.fit(patients, folds)
        for name, endpoint in endpoints.items():
            scores[name].append(rho(endpoint.predict(model, folds), endpoint.response, ranked=endpoint.ranked))
    for name, values in scores.items():
        rows[name] |= {"rho_min": min(values), "rho_max": max(values)}
