"""Score one representation on every target, against its permutation null."""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from pyutils.cohort.targets import MIN_PATIENTS
from pyutils.stats.correlation import spearman, spearman_interval
from pyutils.stats.permutation import null_spearman, p_value
from pyutils.stats.ridge import CrossValidatedRidge


@dataclass(frozen=True)
class Score:
    """One cell of the benchmark. If it could not be scored, `reason` says why and the figures are None."""

    n: int
    rho: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    p: float | None = None
    p_at_floor: bool | None = None
    permutations: int | None = None
    null_mean: float | None = None
    null_q95: float | None = None
    null: np.ndarray | None = None
    reason: str | None = None


def score_targets(
    features: pd.DataFrame,
    targets: pd.DataFrame,
    folds: pd.Series,
    *,
    permutations: int,
    seed: int,
    components: int | None = None,
    threads: int = 1,
) -> dict[str, Score]:
    """All three are indexed by patient. Each target is scored on the patients who have it, features and a fold."""
    patients = features.index.intersection(folds.index)
    groups = defaultdict(list)
    for target in targets:
        groups[tuple(sorted(patients.intersection(targets[target].dropna().index)))].append(target)

    scores: dict[str, Score] = {}
    with ThreadPoolExecutor(threads) as pool:
        for group, names in groups.items():
            members = list(group)
            x, fold = features.loc[members].to_numpy(), folds.loc[members].to_numpy()
            if reason := _refusal(x, fold):
                scores |= {name: Score(len(members), reason=reason) for name in names}
                continue
            model = CrossValidatedRidge(x, fold, components=components)
            columns = [targets.loc[members, name].to_numpy() for name in names]
            scored = pool.map(partial(_score, model, permutations=permutations, seed=seed), columns)
            scores |= dict(zip(names, scored, strict=True))
    return scores


def _refusal(features: np.ndarray, folds: np.ndarray) -> str | None:
    if len(folds) < MIN_PATIENTS:
        return f"only {len(folds)} patients have both these features and this target; {MIN_PATIENTS} are needed"
    if len(folds) - np.unique(folds, return_counts=True)[1].max() < 3:
        return "nearly all of its patients are in one fold, which leaves too few to train on"
    if (features == features[0]).all():
        return "every patient has the same features"
    return None


def _score(model: CrossValidatedRidge, target: np.ndarray, *, permutations: int, seed: int) -> Score:
    if np.ptp(target) == 0:
        return Score(len(target), reason="the target is the same in every patient who has these features")
    predicted = model.predict(target[:, None])
    rho = float(spearman(predicted, target[:, None])[0])
    null = null_spearman(model.predict, target, permutations=permutations, seed=seed)
    p = p_value(rho, null)
    return Score(
        len(target),
        rho,
        *spearman_interval(predicted[:, 0], target, seed=seed),
        p=p,
        p_at_floor=p == 1 / (1 + permutations),
        permutations=permutations,
        null_mean=float(null.mean()),
        null_q95=float(np.quantile(null, 0.95)),
        null=null,
    )
