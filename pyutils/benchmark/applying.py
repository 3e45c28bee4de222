"""A second cohort: saved models predict for everyone, and are judged on the patients whom they were not fitted on."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from pyutils.benchmark.competitors import fixed_competitor, missing_controls, score_controls, score_fixed
from pyutils.benchmark.conclusions import conclude
from pyutils.benchmark.harness import score
from pyutils.benchmark.tables import AppliedScore, BenchmarkTables
from pyutils.cohort.targets import MIN_PATIENTS
from pyutils.predict.predictions import Predictions
from pyutils.predict.saved import Model, served
from pyutils.predict.study import Study
from pyutils.tables.features import Recipe
from pyutils.verdict.scores import corrected
from pyutils.verdict.tables import VerdictRow

# By encoder: its `(patients, dimensions)` values and their recipe.
Representations = Mapping[str, tuple[pd.DataFrame, Recipe]]
NO_FEATURES = "this cohort has no features from this encoder"


def apply_models(
    models: Sequence[Model], training: BenchmarkTables, representations: Representations, study: Study
) -> BenchmarkTables:
    """`training` has the verdicts and the calibrations of the run that fitted the `models`."""
    by_target, before = defaultdict(list), training.by("target")
    for model in models:
        by_target[model.target].append(model)
    parts = [_apply(group, before[target], representations, study) for target, group in by_target.items()]
    judged = study.only([row.target for part in parts for row in part.model_scores])
    if judged.targets.shape[1]:
        parts += [missing_controls(judged), *map(score_controls, judged.by_known())]
    tables = conclude(BenchmarkTables.joined(parts), judged)
    tables.verdicts = [_beside(row, before[row.target].verdicts) for row in tables.verdicts]
    return replace(tables, applied_scores=corrected(tables.applied_scores), training_verdicts=training.verdicts)


def _apply(
    models: Sequence[Model], before: BenchmarkTables, representations: Representations, study: Study
) -> BenchmarkTables:
    """One target's: each encoder's model, and the mean of those that the verdict was about."""
    absent = [
        AppliedScore(each.target, each.features, n=0, reason=NO_FEATURES)
        for each in models
        if each.features not in representations
    ]
    present = {model.features: model for model in models if model.features in representations}
    predictions = {name: model.predict(*representations[name]) for name, model in present.items()}
    seen = {name: model.patients for name, model in present.items()}
    # A tissue type that was pooled alone never speaks for a target.
    wanted = next(
        (row.encoders for row in before.verdicts if row.encoders), [name for name in present if "@" not in name]
    )
    judged = None
    if names := sorted(present.keys() & set(wanted)):
        mean = served([predictions[name] for name in names], next(iter(before.calibrations), None))
        judged = mean.features
        predictions[judged], seen[judged] = mean, frozenset().union(*(seen[name] for name in names))
    parts = [_evaluate(one, seen[name], study, is_judged=name == judged) for name, one in predictions.items()]
    return BenchmarkTables.joined([BenchmarkTables(applied_scores=absent), *parts])


def _evaluate(predictions: Predictions, seen: frozenset[str], study: Study, *, is_judged: bool) -> BenchmarkTables:
    target, measured, rows = predictions.target, predictions.measured(study), predictions.rows(study)
    new = [patient for patient in measured if patient not in seen]
    left_out = len(measured) - len(new)
    note = f"{left_out} patients have an id or a slide that the model was fitted on, and are not evaluated" * bool(
        left_out
    )
    row, tables = AppliedScore(target, predictions.features, n=len(new), reason=note or None), BenchmarkTables()
    if len(new) < MIN_PATIENTS or not study.endpoint(target, new).varies:
        row = replace(row, reason=note or f"{MIN_PATIENTS} patients need a measured value, which must vary")
    else:
        held_out, part = replace(predictions, values=predictions.values.loc[new]), study.only([target]).knowing(target)
        if is_judged:
            tables = score_fixed(held_out, part, model="saved")
        else:
            tables = score(replace(fixed_competitor(held_out, part, model="saved"), role="variant"), part)
        (scored,) = tables.scores
        statistic, reason = scored.null.statistic if scored.null else None, scored.reason or row.reason
        row = replace(
            row, measures=scored.measures, test=scored.test, statistic=statistic, kind=scored.kind, reason=reason
        )
    return replace(
        tables, applied_scores=[row], applied_predictions=rows.assign(in_training=rows["patient_id"].isin(seen))
    )


def _beside(row: VerdictRow, training: Sequence[VerdictRow]) -> VerdictRow:
    for before in training:
        score = before.measures.main.value if before.measures else None
        row = replace(
            row,
            taught=before.taught,
            training_verdict=before.verdict,
            training_score=score,
            training_known_score=before.known_score,
        )
    return row
