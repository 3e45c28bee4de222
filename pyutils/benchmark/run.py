"""The benchmark's steps. Each is one task of the pipeline, and one call of the Python API."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated

import pandas as pd

from pyutils.benchmark.applying import apply_models
from pyutils.benchmark.comparisons import compare
from pyutils.benchmark.competitors import (
    missing_controls,
    score_controls,
    score_encoder,
    score_fixed,
    score_model,
    score_pretrained,
    variant,
)
from pyutils.benchmark.conclusions import conclude
from pyutils.benchmark.genes import conclude_genes, evaluate_genes, score_genes, usable_genes
from pyutils.benchmark.harness import score
from pyutils.benchmark.sites import predict_site
from pyutils.benchmark.tables import OF_APPLYING, OF_TRAINING, BenchmarkTables, packed, unpacked, write_tables
from pyutils.benchmark.tile_budget import score_budgets
from pyutils.cohort.stored import read_matrix, stored_inputs
from pyutils.pooling.patients import read_by_fold, read_representation, usable_slides
from pyutils.pooling.reduced import read_reduced
from pyutils.predict.competitor import Competitor
from pyutils.predict.ensemble import averaged
from pyutils.predict.fixed import audited
from pyutils.predict.gene_models import predict_genes, write_gene_models, write_predicted
from pyutils.predict.saved import fit_models, read_models
from pyutils.predict.settings import Contest, Scoring, fewest_permutations
from pyutils.predict.study import Study, read_study
from pyutils.stats.multiplicity import benjamini_hochberg
from pyutils.store.memo import Memo
from pyutils.tables.families import GATES, Gate
from pyutils.tables.names import MIX, TYPE_MIX
from pyutils.tables.results import PATHWAYS, RepresentationStamp
from pyutils.task.command import Staged
from pyutils.task.files import sha256
from pyutils.verdict.tables import Skipped
from pyutils.verdict.wording import verdict_lines

# The fields of a study that `_meaning` reads for one target and its patients, and `threads`, which changes no result.
BY_TARGET = {"targets", "all_targets", "clinical_targets", "genes", "classes", "events", "audited", "teacher"}
BY_TARGET |= {"folds", "sites", "controls", "known", "known_for", "restated", "prognostic", "provenance", "threads"}


@dataclass(frozen=True)
class Scorer:
    of_targets: Callable[[Study], BenchmarkTables] = lambda study: BenchmarkTables()
    of_cohort: Callable[[Study], BenchmarkTables] = lambda study: BenchmarkTables()


def run_contest(
    contest: Contest,
    representations: Staged,
    *,
    cohort: Path,
    scoring: Scoring,
    memo: Annotated[Memo, Memo.read],
    threads: int = 1,
    out: Path,
) -> str:
    """Score the controls, an encoder or a variant on each target that the `memo` lacks. Returns a line for the log."""
    study = read_study(cohort, scoring, threads=threads)
    scorer = _scorer(contest, representations, study)
    shared = memo.key(contest.kind, contest.name, sha256(*representations), _shared(study))
    keys = {name: memo.key(shared, name, memo.folder and _meaning(study, name)) for name in study.targets}
    kept = {name: memo.get(key) for name, key in keys.items()}
    lacking = [name for name, content in kept.items() if content is None]
    scored = BenchmarkTables.joined(list(map(scorer.of_targets, study.only(lacking).by_known()))).by("target")
    parts = [content or memo.put(keys[name], packed(scored[name])) for name, content in kept.items()]
    whole = study.sites.to_dict(), list(study.controls), study.known.size > 0
    parts.append(memo.kept(lambda: packed(scorer.of_cohort(study)), shared, whole))
    write_tables(unpacked(parts), out, study.provenance)
    return f"{len(lacking)} targets scored, {len(keys) - len(lacking)} as before"


def _shared(study: Study) -> str:
    """Every field that is not about single targets, so that a new one counts without being listed."""
    settings = {name: value for name, value in vars(study).items() if name not in BY_TARGET}
    return json.dumps([settings, study.has_many_targets, fewest_permutations(study.targets.shape[1])])


def _meaning(study: Study, target: str) -> tuple[object, ...]:
    """All else that a target's rows depend on. Patients who are there for other targets' sake are no part of it."""
    patients, controls, is_clinical = (
        study.patients(target),
        study.controls_of(target),
        target in study.clinical_targets,
    )
    predicted = study.audited.loc[:, [name == target or name.startswith(f"{target}=") for name in study.audited]]
    tables = [study.targets[target], study.events.get(target, pd.Series()), study.folds, study.sites, predicted]
    tables += [study.known_table(target), study.known[study.known_of(target)]]
    tables += [values for family, values in study.controls.items() if family != "site"]
    tables += [study.teacher.sketch] if study.teacher and is_clinical else []
    theirs = [pd.DataFrame(table).reindex(patients).dropna(axis=1, how="all") for table in tables]
    digests = [(list(table), pd.util.hash_pandas_object(table).to_numpy()) for table in theirs]
    return digests, study.genes.get(target), study.classes.get(target), controls, list(study.controls), is_clinical


def _scorer(contest: Contest, representations: Sequence[Path], study: Study) -> Scorer:
    if contest.kind == "controls":
        return Scorer(score_controls, missing_controls)
    if contest.kind == "predictions":
        return Scorer(_score_audited)
    if contest.kind == "pretrained":
        by_fold, stamp = read_by_fold(representations[0])
        return Scorer(partial(score_pretrained, contest.name, by_fold, with_genes=stamp["with_genes"]))
    parts = [read_representation(path) for path in representations]
    if contest.kind == "model":
        return model_scorer(parts, study)
    if contest.kind in ("mix", "type"):
        (values, stamp), whole = parts[0], _encoder(*parts[1], study)
        if contest.kind == "mix":
            return Scorer(partial(compare, whole, Competitor(TYPE_MIX, values, "control")))
        alone = replace(whole, features=contest.name, values=values, role="variant")
        saved = partial(fit_models, [alone], recipes={contest.name: stamp["recipe"]})
        return Scorer(
            lambda part: BenchmarkTables.joined([score(alone, part), compare(alone, whole, part), saved(part)])
        )
    values, stamp = pd.concat([part[0] for part in parts], axis=1, join="inner", ignore_index=True), parts[0][1]
    embedding = Competitor(contest.name, values, "primary", stamp["pooling"], components=study.components)
    if "skipped" in stamp:
        skipped = Skipped(f"{stamp['pooling']} pooling of {contest.name}", stamp["skipped"])
        return Scorer(of_cohort=lambda _: BenchmarkTables(skipped=[skipped]))
    if contest.kind != "encoder":
        return Scorer(partial(score, variant(embedding, contest.kind, seed=study.seed)))
    return Scorer(partial(score_encoder, embedding), partial(predict_site, embedding))


def _encoder(values: pd.DataFrame, stamp: RepresentationStamp, study: Study) -> Competitor:
    return Competitor(stamp["features"], values, "primary", components=study.components)


def _score_audited(study: Study) -> BenchmarkTables:
    return BenchmarkTables.joined([score_fixed(audited(name, study), study, model="given") for name in study.targets])


def model_scorer(parts: list[tuple[pd.DataFrame, RepresentationStamp]], study: Study) -> Scorer:
    """The shares of named tissue types are a control where nothing else measures the tissue."""
    encoders = [_encoder(values, stamp, study) for values, stamp in parts if stamp["pooling"] != MIX]
    recipes = {stamp["features"]: stamp["recipe"] for _, stamp in parts if stamp["pooling"] != MIX}
    shares = [values for values, stamp in parts if stamp["pooling"] == MIX]
    unmeasured = shares and not study.controls.keys() & GATES[Gate.COMPOSITION]
    types = {TYPE_MIX: pd.concat(shares, axis=1, join="inner", ignore_index=True)} if unmeasured else {}
    sparse = sorted(recipes.keys() - {encoder.features for encoder in averaged(encoders)})
    left_out = [
        Skipped(f"{name} in the average of the encoders", "too few patients have it and the others") for name in sparse
    ]
    return Scorer(
        lambda part: score_model(encoders, replace(part, controls={**part.controls, **types}), recipes),
        lambda _: BenchmarkTables(skipped=left_out),
    )


def run_genes(
    representation: Path, *, tables: Path, cohort: Path, scoring: Scoring, threads: int = 1, models: Path, out: Path
) -> None:
    """Score every gene that was asked for, and save a model of each."""
    study, (features, stamp) = read_study(cohort, scoring, threads=threads), read_representation(representation)
    embedding, inputs = _encoder(features, stamp, study), stored_inputs(tables)
    values, left_out = usable_genes(inputs.expression, inputs.genes, study.folds.index.intersection(features.index))
    del inputs
    write_tables(score_genes(embedding, study, values, left_out).arrow(), out, study.provenance)
    write_gene_models(models, embedding, values, recipe=stamp["recipe"])


def run_budgets(
    name: str, budgets: list[int], reduced: Staged, *, status: Path, cohort: Path, scoring: Scoring, out: Path
) -> None:
    """Score one encoder on samples of its tiles."""
    study, patient_of = read_study(cohort, scoring), usable_slides(status)
    rows = score_budgets(name, read_reduced(reduced, patient_of).vectors, patient_of, study, budgets=budgets)
    write_tables(BenchmarkTables(tile_budgets=rows).arrow(), out, study.provenance)


def run_conclusions(parts: Staged, *, cohort: Path, scoring: Scoring, out: Path, with_tables: bool = True) -> str:
    """Join the tasks' tables and correct for their number. Returns the verdicts."""
    study = read_study(cohort, scoring)
    tables = conclude(BenchmarkTables.joined([BenchmarkTables.read(part) for part in sorted(parts)]), study)
    if with_tables:
        if len(tables.genes):
            tables = conclude_genes(
                tables, {row.pathway: row.genes for row in PATHWAYS.rows(cohort / "pathways.parquet")}
            )
        recipes = {row.features: json.loads(row.recipe) for row in tables.models}
        # Empty tables are written too, so that a program can count on each.
        whole = tables.arrow(empty=tables.kinds().keys() - OF_APPLYING)
        write_tables(whole, out, {**study.provenance, "recipes": recipes}, tsv=True)
    return "\n".join(verdict_lines(tables.verdicts))


def run_saved_models(
    saved: Path,
    gene_models: Staged,
    representations: Staged,
    *,
    tables: Path,
    cohort: Path,
    scoring: Scoring,
    threads: int = 1,
    out: Path,
) -> str:
    """Predict for this cohort with the models in the folder `saved`, and judge them. Returns the verdicts."""
    study = read_study(cohort, replace(scoring, rna_teacher=False), threads=threads)
    features = {
        stamp["features"]: (values, stamp["recipe"]) for values, stamp in map(read_representation, representations)
    }
    training = BenchmarkTables.read(saved, "verdicts", "calibrations")
    applied = apply_models(read_models(saved, representations), training, features, study)
    files, genes = [path for path in sorted(gene_models) if path.stem in features], []
    expression = read_matrix(tables / "expression.parquet") if files else None
    for path in files:
        predicted = predict_genes(path, *features[path.stem])
        write_predicted(out / "predicted_expression" / path.name, predicted, features=path.stem)
        measured = pd.DataFrame() if expression is None else expression
        genes.append(evaluate_genes(path, predicted, measured, representations))
    if genes:
        applied.applied_genes = pd.concat(genes).assign(q=lambda rows: benjamini_hochberg(rows["p"].to_numpy(float)))
    write_tables(applied.arrow(empty=applied.kinds().keys() - OF_TRAINING), out, study.provenance, tsv=True)
    return "\n".join(verdict_lines(applied.verdicts))
