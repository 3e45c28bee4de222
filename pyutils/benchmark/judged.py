"""Everything that is measured of the model that the verdict is about."""

from collections import Counter
from collections.abc import Iterator

import pandas as pd

from pyutils.benchmark.carriers import carriers
from pyutils.benchmark.ensemble import Ensemble, Predictions
from pyutils.benchmark.gates import by_gates, through_gates
from pyutils.benchmark.given import Given
from pyutils.benchmark.harness import Competitor, about_two_classes, evaluated, prediction_rows, refusal
from pyutils.benchmark.known import beside_known, risk_groups, strata
from pyutils.benchmark.study import Study, rows_of, varies
from pyutils.benchmark.tables import Findings, findings
from pyutils.cohort.degenerate import FEWEST_DIFFERENT
from pyutils.stats.correlation import rho
from pyutils.tables.families import GATES, Gate
from pyutils.tables.parquet import Row


def score_model(model: Ensemble, study: Study) -> Findings:
    """For a study in which the same is known for every target."""
    parts = []
    for targets in by_gates(model, study):
        found, predictions = held_out(model, study, targets)
        if scored := [prediction.target for prediction in predictions]:
            gates = through_gates(model, study, scored)
            unseen, elsewhere = _on_unseen_sites(model, study, scored)
            leads = dict(_unseen_leads(elsewhere, study))
            gates["ceilings"] = [row | leads.get(row["target"], {}) for row in gates["ceilings"]]
            parts += [gates, unseen, carriers(predictions, study)]
        parts += [found, *(step(one, study) for one in predictions for step in (beside_known, strata, risk_groups))]
    return findings(*parts)


def held_out(model: Ensemble, study: Study, targets: list[str]) -> tuple[Findings, list[Predictions]]:
    """The scores and the predictions of targets that share their patients."""
    patients, found, predictions = study.patients(targets[0], model.covered), findings(), []
    folds = study.folds[patients].to_numpy()
    cell = {"features": model.name, "encoders": [encoder.features for encoder in model.encoders], "split": "patient"}
    reason = refusal(folds)
    if not reason and not any(varies(rows_of(encoder.values, patients)) for encoder in model.encoders):
        reason = "every patient has the same features"
    endpoints = {} if reason else {target: study.endpoint(target, patients) for target in targets}
    endpoints = {target: endpoint for target, endpoint in endpoints.items() if endpoint.varies}
    unscored = cell | {"n": len(patients), "reason": reason or "the target is the same in all who have these features"}
    found["model_scores"] = [unscored | {"target": target} for target in targets if target not in endpoints]
    if not endpoints:
        return found, []

    question = model.question(Given(study, [], patients))
    for target, answer in question.answers(endpoints, study).items():
        endpoint, row = endpoints[target], cell | {"target": target}
        predicted = question.held_out(endpoint)[0]
        predictions.append(Predictions.of(target, model.name, patients, endpoint, predicted))
        found["model_predictions"] += [row | each for each in prediction_rows(endpoint, predicted, patients, folds)]
        row |= evaluated(endpoint, predicted, answer, seed=study.seed)
        row |= about_two_classes(study, target, endpoint, predicted)
        found["model_scores"].append(row | {"kind": endpoint.kind, "follows_site": _follows_site(study, target)})
    return found, predictions


def _follows_site(study: Study, target: str) -> bool:
    if "site" not in study.controls_of(target):
        return False
    patients = study.patients(target, study.sites)
    pairs = zip(study.sites[patients], rows_of(study.targets[target], patients), strict=True)
    # The counts rise, so each site keeps that of its commonest value.
    commonest = {site: count for (site, _), count in reversed(Counter(pairs).most_common())}
    return len(patients) - sum(commonest.values()) < FEWEST_DIFFERENT


def _on_unseen_sites(model: Ensemble, study: Study, targets: list[str]) -> tuple[Findings, list[Predictions]]:
    """As `held_out`, with whole hospitals held out and no test."""
    patients, found = study.patients(targets[0], model.covered, study.sites), findings()
    if not (question := model.on_unseen_sites(study, patients)):
        return found, []
    sites, slides = study.sites[patients].to_numpy(str), []
    for target in targets:
        if (endpoint := study.endpoint(target, patients, sites)).varies:
            predicted = question.held_out(endpoint)[0]
            slides.append(Predictions.of(target, model.name, patients, endpoint, predicted))
            row = {"target": target, "features": model.name, "split": "site", "kind": endpoint.kind}
            found["model_scores"].append(row | evaluated(endpoint, predicted, None, seed=study.seed, clusters=sites))
    return found, slides


def _unseen_leads(slides: list[Predictions], study: Study) -> Iterator[tuple[str, Row]]:
    """For each target, those predictions' score beside that of tissues and cells, in the patients who have both."""
    families = [family for family in GATES[Gate.COMPOSITION] if family in study.controls]
    if not (slides and families):
        return
    patients = study.patients(slides[0].target, slides[0].values, *(study.controls[family] for family in families))
    measured = Competitor("tissues", pd.DataFrame(Given(study, families, patients).numeric, patients), "control")
    if question := Ensemble([measured]).on_unseen_sites(study, patients):
        for predictions in slides:
            endpoint, predicted = predictions.among(patients, study)
            yield (
                predictions.target,
                {
                    "rho_unseen_sites": rho(predicted, endpoint.response, ranked=endpoint.ranked),
                    "rho_controls_unseen_sites": rho(*question.held_out(endpoint), ranked=endpoint.ranked),
                },
            )
