"""The benchmark's steps. Each is one task of the pipeline, and one call of the Python API."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow.compute as pc

from pyutils.benchmark.audit import score_audited
from pyutils.benchmark.comparisons import compare
from pyutils.benchmark.competitors import missing_controls, score_controls, score_encoder, score_pretrained, variant
from pyutils.benchmark.conclusions import conclude
from pyutils.benchmark.ensemble import averaged
from pyutils.benchmark.gene_models import evaluate_genes, predict_genes, write_gene_models, write_predicted
from pyutils.benchmark.genes import add_fdr, conclude_genes, score_genes, usable_genes
from pyutils.benchmark.harness import Competitor, score
from pyutils.benchmark.judged import score_model
from pyutils.benchmark.models import apply_models, fit_models, read_saved
from pyutils.benchmark.settings import Contest, fewest_permutations
from pyutils.benchmark.sites import predict_site
from pyutils.benchmark.study import Study
from pyutils.benchmark.tables import (
    TABLES,
    Findings,
    as_findings,
    as_tables,
    by_target,
    findings,
    joined,
    packed,
    read_tables,
    unpacked,
    write_findings,
    write_tables,
)
from pyutils.benchmark.tile_budget import score_budgets
from pyutils.benchmark.wording import verdict_lines
from pyutils.cohort.stored import read_matrix, stored_inputs
from pyutils.pooling.patients import read_by_fold, read_representation, usable_slides
from pyutils.pooling.reduced import read_reduced
from pyutils.store.memo import Memo
from pyutils.tables.families import GATES, Gate
from pyutils.tables.names import MIX, TYPE_MIX
from pyutils.tables.parquet import Row
from pyutils.tables.results import PATHWAYS
from pyutils.task.files import sha256

# The tables with a row for each patient, which the conclusions pass on unchanged.
BY_PATIENT = ("predictions", "model_predictions", "fitted")
# The fields of a study that `_meaning` reads for one target and its patients, and `threads`, which changes no result.
BY_TARGET = {"targets", "all_targets", "clinical_targets", "classes", "events", "audited", "provenance", "threads"}
BY_TARGET |= {"folds", "sites", "controls", "known", "known_for", "restated", "prognostic"}


@dataclass(frozen=True)
class _Scorer:
    of_targets: Callable[[Study], Findings]
    of_cohort: Callable[[Study], Findings] = lambda study: findings()


def run_contest(contest: Contest, representations: Sequence[Path], study: Study, memo: Memo, out: Path) -> str:
    """Score the controls, an encoder or a variant on each target that the `memo` lacks. Returns a line for the log."""
    scorer = _scorer(contest, representations, study)
    shared = memo.key(contest.kind, contest.name, sha256(*representations), _shared(study))
    keys = {name: memo.key(shared, name, memo.folder and _meaning(study, name)) for name in study.targets}
    kept = {name: memo.get(key) for name, key in keys.items()}
    lacking = [name for name, content in kept.items() if content is None]
    found = findings(*map(scorer.of_targets, study.only(lacking).by_known()))
    scored = by_target(found, *list(found))
    parts = [content or memo.put(keys[name], packed(as_tables(scored[name]))) for name, content in kept.items()]
    cohort = study.sites.to_dict(), list(study.controls), study.known.size > 0
    parts.append(memo.kept(lambda: packed(as_tables(scorer.of_cohort(study))), shared, cohort))
    write_tables(joined(map(unpacked, parts)), out, study.provenance)
    return f"{len(lacking)} targets scored, {len(keys) - len(lacking)} as before"


def _shared(study: Study) -> str:
    """Every field that is not about single targets, so that a new one counts without being listed."""
    settings = {name: value for name, value in vars(study).items() if name not in BY_TARGET}
    return json.dumps([settings, study.has_many_targets, fewest_permutations(study.targets.shape[1])])


def _meaning(study: Study, target: str) -> tuple[object, ...]:
    """All else that a target's findings depend on. Patients who are there for other targets' sake are no part of it."""
    patients, controls = study.patients(target), study.controls_of(target)
    audited = study.audited.loc[:, [name == target or name.startswith(f"{target}=") for name in study.audited]]
    tables = [study.targets[target], study.events.get(target, pd.Series()), study.folds, study.sites, audited]
    tables += [study.known_table(target), study.known[study.known_of(target)]]
    tables += [values for family, values in study.controls.items() if family != "site"]
    theirs = [pd.DataFrame(table).reindex(patients).dropna(axis=1, how="all") for table in tables]
    digests = [(list(table), pd.util.hash_pandas_object(table).to_numpy()) for table in theirs]
    described = [study.provenance.get(key, {}).get(target) for key in ("genes", "classes")]
    return digests, described, controls, list(study.controls), target in study.clinical_targets


def _scorer(contest: Contest, representations: Sequence[Path], study: Study) -> _Scorer:
    if contest.kind == "controls":
        return _Scorer(score_controls, missing_controls)
    if contest.kind == "predictions":
        return _Scorer(score_audited)
    if contest.kind == "pretrained":
        by_fold, about = read_by_fold(representations[0])
        return _Scorer(partial(score_pretrained, contest.name, by_fold, with_genes=about["with_genes"]))
    parts = [read_representation(path) for path in representations]
    if contest.kind == "model":
        return _model_scorer(parts, study)
    if contest.kind in ("mix", "type"):
        (values, about), (means, whole) = parts
        encoder = Competitor(whole["features"], means, "primary", components=study.components)
        if contest.kind == "mix":
            return _Scorer(partial(compare, encoder, Competitor(TYPE_MIX, values, "control")))
        alone = replace(encoder, features=contest.name, values=values, role="variant")
        return _Scorer(
            lambda part: findings(
                score(alone, part), compare(alone, encoder, part), fit_models(alone, part, recipe=about["recipe"])
            )
        )
    values, about = pd.concat([part[0] for part in parts], axis=1, join="inner", ignore_index=True), parts[0][1]
    embedding = Competitor(contest.name, values, "primary", about["pooling"], components=study.components)
    if "skipped" in about:
        skipped = findings()
        skipped["skipped"].append({"what": f"{about['pooling']} pooling of {contest.name}", "reason": about["skipped"]})
        return _Scorer(lambda _: findings(), lambda _: skipped)
    if contest.kind != "encoder":
        return _Scorer(partial(score, variant(embedding, contest.kind, seed=study.seed)))
    return _Scorer(
        lambda part: findings(score_encoder(embedding, part), fit_models(embedding, part, recipe=about["recipe"])),
        lambda whole: predict_site(embedding, whole) if "site" in whole.controls else findings(),
    )


def _model_scorer(parts: list[tuple[pd.DataFrame, Row]], study: Study) -> _Scorer:
    """The shares of named tissue types are a control where nothing else measures the tissue."""
    encoders = [
        Competitor(about["features"], values, "primary", components=study.components)
        for values, about in parts
        if about["pooling"] != MIX
    ]
    (model, left_out), shares = averaged(encoders), [values for values, about in parts if about["pooling"] == MIX]
    unmeasured = shares and not study.controls.keys() & GATES[Gate.COMPOSITION]
    types = {TYPE_MIX: pd.concat(shares, axis=1, join="inner", ignore_index=True)} if unmeasured else {}
    # Each part of the study knows something else, so none may start from another's last fit.
    return _Scorer(
        lambda part: score_model(replace(model), replace(part, controls={**part.controls, **types})), lambda _: left_out
    )


def run_genes(representation: Path, tables: Path, study: Study, *, models: Path, out: Path) -> None:
    """Score every gene that was asked for, and save a model of each."""
    features, about = read_representation(representation)
    embedding = Competitor(about["features"], features, "primary", components=study.components)
    inputs = stored_inputs(tables)
    values, left_out = usable_genes(inputs.expression, inputs.genes, study.folds.index.intersection(features.index))
    del inputs
    write_findings(score_genes(embedding, study, values, left_out), out, study.provenance)
    write_gene_models(models, embedding, values, recipe=about["recipe"])


def run_budgets(name: str, budgets: list[int], reduced: Sequence[Path], status: Path, study: Study, out: Path) -> None:
    """Score one encoder on samples of its tiles."""
    found, patient_of = findings(), usable_slides(status)
    means = read_reduced(reduced, patient_of).vectors
    found["tile_budgets"] = score_budgets(name, means, patient_of, study, budgets=budgets)
    write_findings(found, out, study.provenance)


def run_conclusions(parts: Sequence[Path], study: Study, *, cohort: Path, out: Path | None) -> list[str]:
    """Join the tasks' findings and correct for their number. Returns the verdicts, and writes any `out`."""
    tables = joined(read_tables(part) for part in sorted(parts))
    passed_on = {name: tables.pop(name) for name in BY_PATIENT if name in tables}
    found = as_findings(tables)
    # Only several encoders, and the graph decoder, are compared by their predictions here.
    compared = [row for row in found["scores"] if row["role"] == "primary" or row["model"] == "graph"]
    if len({(row["features"], row["model"]) for row in compared}) > 1 and "predictions" in passed_on:
        wanted = pc.field("features").isin(list({row["features"] for row in compared})) & (
            pc.field("split") == "patient"
        )
        found["predictions"] = passed_on["predictions"].filter(wanted).to_pylist()
    conclude(found, study)
    if not out:
        return verdict_lines(found)
    if found["genes"]:
        pathways = PATHWAYS.read(cohort / "pathways.parquet").to_pylist()
        conclude_genes(found, {row["pathway"]: row["genes"] for row in pathways})
    recipes = {model["features"]: json.loads(model["recipe"]) for model in found["models"]}
    # Empty tables are written too, so that a program can count on each.
    whole = {name: TABLES[name].table(found[name]) for name in TABLES if not name.startswith("applied_")}
    write_tables(whole | passed_on, out, {**study.provenance, "recipes": recipes}, tsv=True)
    return verdict_lines(found)


def run_saved_models(
    saved: Path, gene_models: Sequence[Path], representations: Sequence[Path], tables: Path, study: Study, out: Path
) -> None:
    """Predict for this cohort with the models in the folder `saved`, and evaluate them where it has the targets."""
    by_name = {
        about["features"]: (values, about["recipe"]) for values, about in map(read_representation, representations)
    }
    found, files = (
        apply_models(read_saved(saved, representations), by_name, study),
        [p for p in sorted(gene_models) if p.stem in by_name],
    )
    expression = read_matrix(tables / "expression.parquet") if files else None
    for path in files:
        predicted = predict_genes(path, *by_name[path.stem])
        write_predicted(out / "predicted_expression" / path.name, predicted, {"features": path.stem})
        measured = pd.DataFrame() if expression is None else expression
        found["applied_genes"] += evaluate_genes(path, predicted, measured, representations)
    add_fdr(found["applied_genes"])
    write_findings(found, out, study.provenance, tsv=True)
