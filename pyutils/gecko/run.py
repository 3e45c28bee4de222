"""GECKO's steps that need no network. Each is one task of the pipeline. `run_networks.py` has the others."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from pyutils.cohort.genes import with_expression
from pyutils.cohort.samples import Exclusion
from pyutils.cohort.stored import read_matrix
from pyutils.gecko.assessment import assess, checkpoint_name, fold_rows
from pyutils.gecko.checkpoint import Checkpoint, load_checkpoint, save_checkpoint
from pyutils.gecko.concepts import CONCEPTS, Concepts, concept_rows, named_concepts, stored_concepts
from pyutils.gecko.conclusion import conclude
from pyutils.gecko.fitted import read_fitted, read_vectors
from pyutils.gecko.inputs import GeckoInputs, stored_gecko_inputs
from pyutils.gecko.packing import Size, forecast, pack
from pyutils.gecko.planning import Plan, example_patients, labels_used, make_plan, with_example_tiles
from pyutils.gecko.settings import WITH_GENES, Fit, SplitJob, TrainingJob
from pyutils.gecko.tables import GECKO_TABLES, Tables
from pyutils.gecko.training_bags import Summary, read_summaries, sampling_note
from pyutils.store.recognition import recognised
from pyutils.tables.arrays import read_arrays, write_arrays
from pyutils.tables.parquet import Row
from pyutils.tables.results import PATIENTS, REPRESENTATION, STATUS, TYPE_MEANS
from pyutils.task.errors import InputError
from pyutils.task.files import sha256

CONCEPTS_FILE = "concepts.safetensors"


@dataclass(frozen=True)
class TrainingTask:
    name: str
    job: TrainingJob
    # The digest of each file that it reads from the plan's folder. It is trained again only if one of those changes.
    files: dict[str, str]
    expression: str | None  # the same, if it reads that
    saved: list[str]  # the methods whose checkpoints it reads


@dataclass(frozen=True)
class TrainingTasks:
    tasks: list[TrainingTask]
    forecast: str  # for the log


def run_splitting(
    job: SplitJob, tables: Path, bags: Sequence[Path], vectors: Path | None, means: Sequence[Path], out: Path
) -> TrainingTasks:
    """Set the example patients aside, finish the concepts, and make the splits.

    `tables` holds GECKO's checked inputs, the patients, the slides' status, and any expression and tissue types.
    `bags` has each batch's summary, and `vectors` is the encoded concepts or a checkpoint. Its training patients are
    looked for in the `means`.
    """
    inputs, summary = stored_gecko_inputs(tables / "gecko.json"), read_summaries(bags)
    plan, usable = _plan(job, replace(inputs, seen=recognised(inputs.seen, means)), summary, tables)
    if job.saved and vectors:
        saved = load_checkpoint(vectors)
        concepts, examples, choice = saved.prior.concepts, saved.examples, saved.choice and asdict(saved.choice)
    else:
        concepts, examples = _finished_concepts(inputs, summary, vectors, usable, tables), labels_used(inputs)
        choice = None
        arrays, named = concepts.stored()
        about = {
            "concepts": named,
            "encoders": job.encoders,
            "patients": example_patients(inputs),
            "examples": examples,
        }
        write_arrays(out / CONCEPTS_FILE, CONCEPTS, arrays, about)
    for split in plan.splits:
        split.write(out)
    provenance = {
        "classes": concepts.classes,
        "examples": examples,
        "encoders": job.encoders,
        "seed": job.settings.seed,
        "applied": bool(job.saved),
        "simulated": STATUS.provenance(tables / "status.parquet")["simulated"],
        "lead": job.settings.lead,
        "choice": choice,
        "probe": job.settings.probe,
        "folds_by": job.by,
    }
    GECKO_TABLES.write(plan.tables() | {"concepts": concept_rows(concepts)}, out / "findings", provenance, tsv=False)
    return _tasks(job, plan, summary, tables / "expression.parquet", out)


def _plan(job: SplitJob, inputs: GeckoInputs, summary: Summary, tables: Path) -> tuple[Plan, set[str]]:
    """And the slides that did not fail."""
    cohort = PATIENTS.read(tables / "patients.parquet").to_pandas().set_index("patient_id").dropna(subset="fold")
    usable = STATUS.read(tables / "status.parquet").to_pandas().set_index("slide_id").query("status == 'ok'")
    if not (covered := usable.index.isin(list(summary.tiles))).any():
        names = " and ".join(dict.fromkeys(job.encoders))
        raise InputError(f"GECKO: no slide has features from {names}. slides/steps.tsv has the reasons.")
    benchmark, seed = bool(job.methods.get("benchmark")), job.settings.seed
    plan = make_plan(inputs, usable[covered], folds=job.folds, by=job.by, cohort=cohort, benchmark=benchmark, seed=seed)
    plan.exclusions += [
        Exclusion("slide", s, "gecko", "it lacks one encoder's features") for s in usable.index[~covered]
    ]
    if not job.saved and (note := sampling_note(summary.tiles)):
        plan.note("the bags", note, "note")
    if not job.saved and any(method in WITH_GENES for own in job.methods.values() for method in own):
        measured = with_expression(read_matrix(tables / "expression.parquet"))
        lacking = sorted(set(plan.splits[0].slides["patient_id"]).difference(measured))
        plan.exclusions += [Exclusion("patient", p, "pretraining with genes", "no expression") for p in lacking]
    return plan, set(usable.index)


def _finished_concepts(
    inputs: GeckoInputs, summary: Summary, vectors: Path | None, usable: set[str], tables: Path
) -> Concepts:
    concepts = stored_concepts(*read_arrays(vectors, CONCEPTS)) if vectors else named_concepts(inputs.concepts)[0]
    tiles = {at: own for at, own in summary.examples.items() if inputs.concepts[at].slide_id in usable}
    rows = TYPE_MEANS.read(path).to_pylist() if (path := tables / "type_means.parquet").exists() else []
    types = {row["type"]: np.array(row["embedding"], np.float32) for row in rows}
    return with_example_tiles(concepts, inputs.concepts, tiles, dimensions=summary.dimensions, types=types)


def _tasks(job: SplitJob, plan: Plan, summary: Summary, expression: Path, folder: Path) -> TrainingTasks:
    def source(method: str) -> str:
        return f"{method if method in job.saved else job.saved[0]}.safetensors" if job.saved else CONCEPTS_FILE

    by_split = [[Fit(own, split.name, source(own)) for own in job.methods[split.scheme]] for split in plan.splits]
    size = Size([kept for kept, _ in summary.tiles.values()], summary.dimensions, job.settings)
    digests, tasks = {file.name: sha256(file) for file in [*folder.glob("*.*"), expression] if file.exists()}, []
    for fits in by_split if job.saved else pack(by_split, size):
        names = {f"{fit.split}.parquet" for fit in fits} | (set() if job.saved else {CONCEPTS_FILE})
        genes = not job.saved and any(fit.method in WITH_GENES for fit in fits)
        tasks.append(
            TrainingTask(
                f"{fits[0].method}, {fits[0].split}" + f" and {len(fits) - 1} more" * (len(fits) > 1),
                TrainingJob(fits, job.settings),
                {name: digests[name] for name in sorted(names)},
                digests[expression.name] if genes else None,
                list(job.saved),
            )
        )
    return TrainingTasks(tasks, "" if job.saved else forecast([fit for fits in by_split for fit in fits], size))


def run_conclusions(
    plan: Path, fitted: Sequence[Path], embedded: Sequence[Path], others: Sequence[Path], out: Path
) -> None:
    """Evaluate every fitted method, and write `gecko/` and the representations that enter the benchmark.

    `embedded` has each batch's vectors and explanations, and `others` the means of the run's other encoders.
    """
    assessed: Tables = defaultdict(list)
    by_fold: dict[str, tuple[Row, list[Row]]] = {}
    checkpoints: dict[str, Checkpoint] = {}
    # A fitted method's folder is in one that is named after its split.
    for split in sorted({folder.parent.name for folder in fitted}):
        by_method = read_vectors([batch / "vectors" / f"{split}.safetensors" for batch in embedded])
        for folder in sorted((own for own in fitted if own.parent.name == split), key=lambda own: own.name):
            method = read_fitted(folder)
            trained = assess(method, by_method.get(method.model.method, {}), others)
            if trained.checkpoint:
                checkpoints[checkpoint_name(method)] = trained.checkpoint
            for about, rows in fold_rows(method, trained):
                by_fold.setdefault(about["features"], (about, []))[1].extend(rows)
            for table, rows in trained.tables.items():
                assessed[table] += rows
    for name, (about, rows) in by_fold.items():
        rows.sort(key=lambda row: (row["fold"], row["patient_id"]))
        REPRESENTATION.write(out / "representations" / name / "gecko.parquet", rows, about)
    about, parts = GECKO_TABLES.provenance(plan / "findings"), [folder / "findings" for folder in [plan, *embedded]]
    tables, choice = conclude(parts, assessed, about)
    GECKO_TABLES.write(tables, out / "gecko", about | {"lead": choice.lead, "choice": asdict(choice)})
    for name, checkpoint in checkpoints.items():
        save_checkpoint(replace(checkpoint, choice=choice), out / "gecko" / "checkpoints" / name)
