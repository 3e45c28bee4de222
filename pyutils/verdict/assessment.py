"""Everything that is measured of the model that a verdict is about, whichever way its predictions were made."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import pandas as pd

from pyutils.cohort.degenerate import FEWEST_DIFFERENT
from pyutils.explain.measurements import carriers
from pyutils.predict.competitor import Competitor, refusal
from pyutils.predict.control_set import ControlSet
from pyutils.predict.ensemble import Ensemble
from pyutils.predict.predictions import Predictions
from pyutils.predict.study import Study, rows_of, varies
from pyutils.stats.correlation import rho
from pyutils.tables.families import GATES, Gate
from pyutils.verdict.calibration import calibration_of
from pyutils.verdict.gates import by_gates, through_gates
from pyutils.verdict.known import beside_known, strata
from pyutils.verdict.learning import learning_curves
from pyutils.verdict.prognosis import prognosis
from pyutils.verdict.scores import NullSummary, Significance, measured, two_classes
from pyutils.verdict.tables import CeilingScore, ModelScore, VerdictTables

# Of the interval that a second cohort is sized for, in the score's own measure.
WANTED_WIDTH = 0.1


def assess(model: Ensemble) -> tuple[VerdictTables, list[Predictions]]:
    parts, scored, study = [], [], model.study
    for targets in by_gates(model):
        scores, predictions = held_out(model, targets)
        parts += [scores, *(step(one, study) for one in predictions for step in (beside_known, strata, prognosis))]
        parts += [calibration_of(one, study) for one in predictions]
        if names := [one.target for one in predictions]:
            gates = through_gates(model, names)
            unseen_scores, unseen = _on_unseen_sites(model, names)
            gates.ceilings = list(_with_unseen_leads(gates.ceilings, unseen, study))
            further = VerdictTables(
                model_scores=unseen_scores,
                carriers=carriers(predictions, study),
                learning_curves=learning_curves(model, names),
            )
            parts += [gates, further]
        scored += predictions
    return VerdictTables.joined(parts), scored


def held_out(model: Ensemble, targets: list[str]) -> tuple[VerdictTables, list[Predictions]]:
    """The scores and the predictions of targets that share their patients."""
    study, encoders = model.study, [encoder.features for encoder in model.encoders]
    patients = study.patients(targets[0], model.covered)
    reason = refusal(study.folds[patients].to_numpy())
    if not reason and not any(varies(rows_of(encoder.values, patients)) for encoder in model.encoders):
        reason = "every patient has the same features"
    endpoints = {} if reason else study.endpoints(targets, patients)
    endpoints = {target: endpoint for target, endpoint in endpoints.items() if endpoint.varies}
    reason = reason or "the target is the same in all who have these features"
    rows = {name: ModelScore(name, model.name, encoders=encoders, n=len(patients), reason=reason) for name in targets}
    if not endpoints:
        return VerdictTables(model_scores=list(rows.values())), []

    results = model.test(ControlSet(study, [], patients)).run_all(endpoints, study)
    predictions = model.predictions(endpoints, patients)
    for one in predictions:
        (endpoint, predicted), result = one.among(patients, study), results[one.target]
        measures = measured(endpoint, predicted, seed=study.seed)
        rows[one.target] = replace(
            rows[one.target],
            measures=measures,
            test=Significance.of(result.statistic, result.null),
            null=NullSummary.of(result),
            kind=endpoint.kind,
            two_classes=two_classes(study, one.target, endpoint, predicted),
            follows_site=_follows_site(study, one.target),
            taught=bool(endpoints[one.target].lesson),
            patients_needed=math.ceil(len(patients) * ((measures.main.high - measures.main.low) / WANTED_WIDTH) ** 2),
            reason=None,
        )
    by_patient = pd.concat([one.rows(study) for one in predictions])
    return VerdictTables(model_scores=list(rows.values()), model_predictions=by_patient), predictions


def _follows_site(study: Study, target: str) -> bool:
    if "site" not in study.controls_of(target):
        return False
    patients = study.patients(target, study.sites)
    pairs = zip(study.sites[patients], rows_of(study.targets[target], patients), strict=True)
    # The counts rise, so each site keeps that of its commonest value.
    commonest = {site: count for (site, _), count in reversed(Counter(pairs).most_common())}
    return len(patients) - sum(commonest.values()) < FEWEST_DIFFERENT


def _on_unseen_sites(model: Ensemble, targets: list[str]) -> tuple[list[ModelScore], dict[str, Predictions]]:
    """As `held_out`, with whole hospitals held out and no test."""
    study, rows, predictions = model.study, [], {}
    patients = study.patients(targets[0], model.covered, study.sites)
    if not (test := model.on_unseen_sites(patients)):
        return [], {}
    sites = study.sites[patients].to_numpy(str)
    for target, endpoint in study.endpoints(targets, patients, sites).items():
        if endpoint.varies:
            predicted = test.held_out(endpoint)[0]
            predictions[target] = Predictions.of(target, model.name, patients, endpoint, predicted)
            measures = measured(endpoint, predicted, seed=study.seed, clusters=sites)
            row = ModelScore(target, model.name, split="site", n=len(patients), measures=measures, kind=endpoint.kind)
            rows.append(replace(row, taught=bool(endpoint.lesson)))
    return rows, predictions


def _with_unseen_leads(
    ceilings: Sequence[CeilingScore], unseen: dict[str, Predictions], study: Study
) -> Iterator[CeilingScore]:
    """With the score of those predictions beside that of tissues and cells, in the patients who have both."""
    if not (ceilings and unseen):
        yield from ceilings
        return
    families, first = [name for name in GATES[Gate.COMPOSITION] if name in study.controls], next(iter(unseen.values()))
    patients = study.patients(first.target, first.values, *(study.controls[family] for family in families))
    tissues = Competitor("tissues", pd.DataFrame(ControlSet(study, families, patients).numeric, patients), "control")
    test, endpoints = Ensemble([tissues], study).on_unseen_sites(patients), study.endpoints(list(unseen), patients)
    for row in ceilings:
        if test and (endpoint := endpoints.get(row.target)):
            slides = rho(unseen[row.target].among(patients, study)[1], endpoint.response, ranked=endpoint.ranked)
            controls = rho(*test.held_out(endpoint), ranked=endpoint.ranked)
            row = replace(row, rho_unseen_sites=slides, rho_controls_unseen_sites=controls)
        yield row
