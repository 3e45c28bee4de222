"""The ceiling: how well tissues and cells could predict a target, if they were measured perfectly.

A rough control understates what it stands for, and the embedding takes the rest. Let e and c be the scores of the
embedding and of the controls, and s the embedding's score on the controls' prediction, but at most the square root of
their reliability. A target that follows tissues and cells alone has e × s ≤ c, so the ceiling is c / s.
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import ndtr

from pyutils.benchmark.comparisons import Given, gates_of
from pyutils.benchmark.endpoints import Endpoint
from pyutils.benchmark.harness import MIN_SITES, Competitor, refusal, site_folds
from pyutils.benchmark.study import Study
from pyutils.benchmark.tables import Findings, findings
from pyutils.stats.bootstrap import resample_counts, resampled_rho
from pyutils.stats.correlation import rho
from pyutils.stats.ridge import WholeRidge, fit_scaling
from pyutils.tables.families import GATES, TISSUE
from pyutils.tables.parquet import Row


def ceilings(embedding: Competitor, study: Study) -> Findings:
    """For each target that has composition or cell controls, with the earlier gates' controls taken out."""
    groups, found = defaultdict(list), findings()
    for target in study.targets:
        for gate, families, patients in gates_of(target, embedding, study):
            if gate == TISSUE and not Given.of(study, families, patients).refusal:
                groups[tuple(families), tuple(patients)].append(target)
    for (given, who), targets in groups.items():
        found["ceilings"] += _ceilings(embedding, study, list(given), list(who), targets)
    return found


def _ceilings(
    embedding: Competitor, study: Study, families: list[str], patients: list[str], targets: list[str]
) -> Iterator[Row]:
    mixes = [family for family in families if family in GATES[TISSUE]]
    earlier = Given.of(study, [family for family in families if family not in mixes], patients)
    measured = Given.of(study, mixes, patients).numeric
    # This fills any gaps too, which the adjustment could not take.
    controls = fit_scaling(measured).apply(measured)
    reliability = min(study.reliability.get(family, study.stated_reliability) for family in mixes)
    ours, theirs = earlier.question(embedding.arrays(patients), embedding.components), earlier.question(controls, None)
    left = earlier.whole.unexplained(controls)
    whole, counts = WholeRidge(left), resample_counts(len(patients), seed=study.seed)
    rival = Competitor("tissues", pd.DataFrame(controls, patients), "control")

    def scores(pair: tuple[np.ndarray, np.ndarray], endpoint: Endpoint) -> np.ndarray:
        """`(1 + resamples, columns)`: of the patients as they are, and then of each resample."""
        columns, ranked = zip(pair[0].T, pair[1].T, strict=True), endpoint.ranked
        return np.column_stack(
            [np.append(rho(*own, ranked=ranked), resampled_rho(*own, counts, ranked=ranked)) for own in columns]
        )

    for name in targets:
        endpoint = study.endpoint(name, patients, earlier.sites)
        response, together = endpoint.response, len(endpoint.labels)
        e, c = (scores(question.outcome(response, together), endpoint) for question in (ours, theirs))
        # A class that nothing predicts would add only noise, so each counts by how well both sides predict it.
        weights = np.square((e[0] + c[0]).clip(1e-6))
        weights /= weights.sum()
        e, c, s = e @ weights, c @ weights, np.full(len(e), np.sqrt(reliability))
        # Fixed predictions cannot be fitted to the controls, so only the stated reliability serves.
        if not embedding.is_fixed:
            models = whole.fit(earlier.whole.unexplained(response), together)
            fitted = np.column_stack([model.predict(left) for model in models])
            s = (scores(ours.outcome(fitted, together), endpoint) @ weights).clip(0, s)
        # A score below 0 is the bias of cross-validation, and must not count against the controls.
        excess, floor = e * s - c, max(c[0], 0)
        yield {
            "target": name,
            "features": embedding.features,
            "n": len(patients),
            "rho": e[0],
            "rho_controls": c[0],
            "agreement": s[0],
            "reliability": reliability,
            "ceiling": min(floor / s[0], 1) if s[0] else 1,
            "p": float(ndtr((floor - e[0] * s[0]) / max(excess[1:].std(), 1e-12))),
            **_on_unseen_sites(embedding, rival, study, name),
        }


def _on_unseen_sites(embedding: Competitor, rival: Competitor, study: Study, target: str) -> Row:
    """Both scores for the same patients, with whole hospitals held out."""
    patients = study.patients(target, rival.values, study.sites)
    if (
        embedding.is_fixed
        or study.sites[patients].nunique() < MIN_SITES
        or refusal(folds := site_folds(study, patients))
    ):
        return {}
    endpoint = study.endpoint(target, patients, study.sites[patients].to_numpy(str))
    return {
        name: rho(endpoint.predict(own.fit(patients, folds), folds), endpoint.response, ranked=endpoint.ranked)
        for name, own in (("rho_unseen_sites", embedding), ("rho_controls_unseen_sites", rival))
    }
