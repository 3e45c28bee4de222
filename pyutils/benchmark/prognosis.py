"""Survival beside the clinical covariates: whose risk score is better, and whether the slides add to theirs."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pyutils.benchmark.comparisons import Given
from pyutils.benchmark.endpoints import Survival
from pyutils.benchmark.harness import Competitor, refusal, summary
from pyutils.benchmark.study import Study, varies
from pyutils.benchmark.tables import Findings, findings
from pyutils.stats.bootstrap import percentile_interval, resample_counts
from pyutils.stats.paired import widened
from pyutils.tables.parquet import Row

RISK_GROUPS = 3


def prognosis(embedding: Competitor, study: Study) -> Findings:
    """`survival` and `risk_groups`, for each target that is a time to an event."""
    found = findings()
    for name in study.events:
        cell = {"target": name, "features": embedding.features}
        found["risk_groups"] += [cell | point for point in _curves(embedding, study, name)]
        found["survival"].append(cell | _beside_covariates(embedding, study, name))
    return found


def _survival(study: Study, name: str, patients: list[str]) -> Survival:
    endpoint = study.endpoint(name, patients)
    assert isinstance(endpoint, Survival)
    return endpoint


def _curves(embedding: Competitor, study: Study, name: str) -> list[Row]:
    """Patients are put in thirds within their own fold, since each fold's model has a scale of its own."""
    patients = study.patients(name, embedding.values)
    folds, endpoint = study.folds[patients].to_numpy(), _survival(study, name, patients)
    if refusal(folds):
        return []
    risk = pd.Series(endpoint.predict(embedding.fit(patients, folds), folds)[:, 0]).groupby(folds)
    group = 1 + (RISK_GROUPS * (risk.rank() - 0.5) // risk.transform("size")).to_numpy(int)
    return [
        point | {"tertile": int(number)}
        for number in np.unique(group)
        for point in endpoint.follow_up.of(group == number).kaplan_meier()
    ]


def _beside_covariates(embedding: Competitor, study: Study, name: str) -> Row:
    """On the patients who have them all. What the slides add is tested within sites."""
    if study.prognostic.columns.empty:
        return {"reason": "there is no clinical covariate; --survival_covariates names them"}
    by_site = ["site"] if "site" in study.controls_of(name) else []
    patients = study.patients(name, embedding.values, study.prognostic, *(study.controls[own] for own in by_site))
    covariates = study.prognostic.loc[patients]
    given = replace(Given.of(study, by_site, patients), numeric=covariates.to_numpy(float))
    named = dict.fromkeys(column.partition("=")[0] for column in covariates)
    plain = _survival(study, name, patients)
    row = {"covariates": list(named), "within_sites": bool(by_site), "n": len(patients), "events": plain.events.sum()}
    if given.refusal or not (plain.varies and varies(covariates.to_numpy(float))):
        return row | {"reason": given.refusal or "the patients who have the covariates are all alike"}

    folds, model = given.folds, embedding.fit(patients, given.folds)
    clinical, rate = np.empty(len(patients)), np.empty(len(patients))
    for test in (folds == fold for fold in np.unique(folds)):
        clinical[test] = plain.follow_up.log_hazard(given.numeric, ~test)[test]
        rate[test] = max(plain.events[~test].mean(), 1e-9)
    left = replace(plain, covariates=given.numeric)
    # A residual is about the expected number of events times the log hazard that the model lacks.
    both = clinical + left.predict(model, folds)[:, 0] / rate
    counts = resample_counts(len(patients), seed=study.seed)
    risks = {"slides": plain.predict(model, folds)[:, 0], "clinical": clinical, "both": both}
    scored = {kind: plain.concordance(risk, counts) for kind, risk in risks.items()}
    for kind, (c_index, resampled) in scored.items():
        low, high = percentile_interval(resampled)
        row |= {f"c_{kind}": c_index, f"c_{kind}_low": low, f"c_{kind}_high": high}
    gain = widened(scored["both"][0] - scored["clinical"][0], scored["both"][1] - scored["clinical"][1])
    row |= {"gain": gain.difference, "gain_low": gain.ci_low, "gain_high": gain.ci_high}

    left, question = replace(left, strata=given.sites), given.question(embedding.arrays(patients), embedding.components)
    return row | summary(
        *question.outcome(left.response), question.answer(left, study.further).null, seed=study.seed, ranked=False
    )
