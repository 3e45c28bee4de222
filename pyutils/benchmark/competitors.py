"""Who competes, and what is asked of each."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from pyutils.benchmark.comparisons import compare, contrast, in_folds
from pyutils.benchmark.harness import score
from pyutils.benchmark.tables import BenchmarkTables, Cell, Score
from pyutils.predict.competitor import MIN_SITES, Competitor
from pyutils.predict.ensemble import Ensemble, averaged
from pyutils.predict.fixed import FixedCompetitor, FixedModel
from pyutils.predict.predictions import Predictions
from pyutils.predict.saved import fit_models
from pyutils.predict.study import Study
from pyutils.stats.graph_decoder import CrossValidatedGraph
from pyutils.tables.families import FAMILIES, KNOWN
from pyutils.tables.features import Recipe
from pyutils.tables.table_set import Tables
from pyutils.verdict.assessment import assess, held_out
from pyutils.verdict.gates import by_gates, through_gates
from pyutils.verdict.known import beside_known, strata
from pyutils.verdict.tables import ModelScore, Skipped

PROJECTED = 32
SAW_EXPRESSION = "it was pretrained on the training patients' expression, which a permutation would have to repeat"
TESTED_ELSEWHERE = "it is the verdict's model, whose test is in model_scores"


def controls(study: Study) -> list[Competitor]:
    intercept = Competitor("intercept", pd.DataFrame({"one": 1.0}, study.folds.index), "control")
    return [intercept, *(Competitor(family, values, "control") for family, values in study.controls.items())]


def score_controls(study: Study) -> BenchmarkTables:
    rivals = controls(study)
    parts = [score(rival, study) for rival in rivals]
    if _sites_can_be_held_out(study):
        parts += [score(rival, study, split="site") for rival in rivals if rival.features not in ("intercept", "site")]
    return BenchmarkTables.joined(parts)


def missing_controls(study: Study) -> BenchmarkTables:
    """Name what the inputs cannot provide."""
    skipped = [
        Skipped(f"the {name} control", family.when_missing.format(name=name))
        for name, family in FAMILIES.items()
        if family.when_missing and name not in study.controls and not (name == KNOWN and study.known.size)
    ]
    if not _sites_can_be_held_out(study):
        reason = f"it needs {MIN_SITES} sites, and the patients have {study.sites.nunique()}"
        skipped.append(Skipped("holding out whole sites", reason))
    return BenchmarkTables(skipped=skipped)


def score_encoder(embedding: Competitor, study: Study) -> BenchmarkTables:
    """The paper's tests of a mean-pooled encoder: alone, against each control, and on unseen sites."""
    parts = _against_controls(embedding, study)
    if _sites_can_be_held_out(study):
        parts.append(score(embedding, study, split="site"))
    if "composition" in study.controls:
        composition = Competitor("composition", study.controls["composition"], "control")
        values = pd.concat([embedding.values, composition.values], axis=1, join="inner", ignore_index=True)
        both = replace(embedding, features=f"{embedding.features}+composition", values=values, role="variant")
        parts += [score(both, study.further), compare(both, composition, study)]
    return BenchmarkTables.joined(parts)


def score_model(encoders: Sequence[Competitor], study: Study, recipes: Mapping[str, Recipe]) -> BenchmarkTables:
    """The verdict's model, fitted in folds and then on everyone."""
    model = Ensemble(averaged(encoders), study)
    others = [encoder for encoder in encoders if not any(encoder is kept for kept in model.encoders)]
    tables, predictions = assess(model)
    scores = {row.target: row for row in tables.model_scores if row.split == "patient"}
    parts: list[Tables] = [
        tables,
        fit_models(model.encoders, study, recipes, predictions),
        fit_models(others, study, recipes),
    ]
    parts += [_beside_plain_ridge(model, one, scores[one.target]) for one in predictions]
    return BenchmarkTables.joined(parts)


def _beside_plain_ridge(model: Ensemble, predictions: Predictions, row: ModelScore) -> BenchmarkTables:
    """What a teacher or several encoders add to the paper's ridge of each encoder."""
    if not row.taught and len(model.encoders) == 1:
        return BenchmarkTables()
    kind, study = "taught" if row.taught else "averaged", model.study
    cell = Cell(row.target, f"{model.name}@{kind}", "mean", kind, "patient")
    ours = replace(predictions, features=cell.features)
    plain = (next(in_folds(encoder, [row.target], ours.patients, study)) for encoder in model.encoders)
    beside = Score(cell=cell, n=row.n, measures=row.measures, role="variant", kind=row.kind, reason=TESTED_ELSEWHERE)
    return BenchmarkTables(
        scores=[beside], comparisons=[contrast(ours, theirs, study, with_gain=True) for theirs in plain]
    )


def fixed_competitor(predictions: Predictions, study: Study, *, model: str) -> FixedCompetitor:
    return FixedCompetitor(
        predictions.features, predictions.values, "primary", model=model, source=predictions, study=study
    )


def score_fixed(predictions: Predictions, study: Study, *, model: str) -> BenchmarkTables:
    """A saved model's predictions, or another tool's, get all that the verdict's own model gets without a refit."""
    study = replace(study.only([predictions.target]), teacher=None)
    competitor = fixed_competitor(predictions, study, model=model)
    return BenchmarkTables.joined([*_against_controls(competitor, study), assess(FixedModel([competitor], study))[0]])


def score_pretrained(
    name: str, by_fold: Mapping[int, pd.DataFrame], study: Study, *, with_genes: bool
) -> BenchmarkTables:
    """A representation that was pretrained on the study's own folds. It takes no part in the verdict."""
    study, values = replace(study, teacher=None), next(iter(by_fold.values()))
    if not set(study.folds[study.folds.index.isin(values.index)]) <= set(by_fold):
        reason = "it could not be pretrained in every fold"
        return BenchmarkTables(skipped=[Skipped(name, reason, target) for target in study.targets])
    embedding = Competitor(name, values, "variant", "gecko", components=study.components, by_fold=by_fold)
    if with_genes:
        return score(replace(embedding, untested=SAW_EXPRESSION), study)
    parts: list[Tables] = [*_against_controls(embedding, study)]
    for targets in by_gates(model := Ensemble([embedding], study)):
        if predictions := held_out(model, targets)[1]:
            parts += [step(one, study) for one in predictions for step in (beside_known, strata)]
            parts.append(through_gates(model, [one.target for one in predictions]))
    return replace(BenchmarkTables.joined(parts), ceilings=(), survival=())


def variant(embedding: Competitor, kind: str, *, seed: int) -> Competitor:
    """`plain`, `graph`, `random32` or `pca32`."""
    embedding = replace(embedding, role="variant")
    if kind == "graph":
        return replace(embedding, model="graph", decoder=CrossValidatedGraph)
    if kind == "random32":
        projection = np.random.default_rng([seed, 6]).standard_normal((embedding.values.shape[1], PROJECTED))
        values = pd.DataFrame(embedding.values.to_numpy() @ projection, embedding.values.index)
        return replace(embedding, features=f"{embedding.features}@{kind}", values=values, components=None)
    if kind == "pca32":
        return replace(embedding, features=f"{embedding.features}@{kind}", components=PROJECTED)
    return embedding


def _against_controls(competitor: Competitor, study: Study) -> list[BenchmarkTables]:
    return [score(competitor, study), *(compare(competitor, control, study) for control in controls(study))]


def _sites_can_be_held_out(study: Study) -> bool:
    return bool(study.sites.nunique() >= MIN_SITES)
