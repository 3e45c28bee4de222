"""Plan GECKO's training: finish the concepts, make the splits, and divide the fits among tasks."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import pandas as pd

from pyutils.cohort.genes import with_expression
from pyutils.cohort.stored import MATRIX, read_matrix
from pyutils.gecko.checkpoint import Checkpoint, load_checkpoint, save_checkpoint
from pyutils.gecko.concepts import Prior, named_concepts, with_example_tiles
from pyutils.gecko.inputs import GeckoInputs
from pyutils.gecko.packing import Size, forecast, pack
from pyutils.gecko.settings import WITH_GENES, Fit, SplitJob, TrainingJob
from pyutils.gecko.splits import Split, make_splits
from pyutils.gecko.tables import Concept, GeckoStamp, GeckoTables, Note
from pyutils.gecko.training_bags import BagSummary, read_summaries, sampling_note
from pyutils.store.recognition import recognised
from pyutils.tables.results import PATIENTS, STATUS, TYPE_MEANS, Exclusion, StatusStamp
from pyutils.task.command import Staged
from pyutils.task.errors import InputError
from pyutils.task.files import sha256
from pyutils.task.records import read_record, write_record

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


def run_planning(job: SplitJob, tables: Path, bags: Staged, vectors: Staged, means: Staged, out: Path) -> None:
    """`tables` holds GECKO's checked inputs, the patients, the slides' status, and any expression and tissue types.

    `bags` has each batch's summary, and `vectors` any encoded concepts or a checkpoint. Its training patients are
    looked for in the `means`.
    """
    inputs, summary = read_record(GeckoInputs, tables / "gecko.json"), read_summaries(bags)
    usable = STATUS.frame(tables / "status.parquet").set_index("slide_id").query("status == 'ok'")
    splits, rows = _splits(job, replace(inputs, seen=recognised(inputs.seen, means)), summary, usable, tables)
    model = load_checkpoint(vectors[0]) if vectors else Checkpoint(Prior(named_concepts(inputs.concepts)[0]))
    concepts = model.prior.concepts
    if not job.saved:
        tiles = {at: tile for at, tile in summary.examples.items() if inputs.concepts[at].slide_id in usable.index}
        types = TYPE_MEANS.rows(path) if (path := tables / "type_means.parquet").exists() else []
        concepts = with_example_tiles(
            concepts,
            inputs.concepts,
            tiles,
            dimensions=summary.dimensions,
            types={row.type: row.embedding for row in types},
        )
        model = Checkpoint(Prior(concepts), job.encoders, inputs.example_patients, inputs.labels_used)
        save_checkpoint(model, out / CONCEPTS_FILE)
    for split in splits:
        split.write(out)
    rows.concepts = [
        Concept(name, concepts.classes[label], text, (concepts.example_of == at).sum())
        for at, (name, label, text) in enumerate(zip(concepts.names, concepts.class_of, concepts.texts, strict=True))
    ]
    stamp = GeckoStamp(
        classes=concepts.classes,
        examples=model.examples,
        encoders=job.encoders,
        seed=job.settings.seed,
        applied=bool(job.saved),
        simulated=STATUS.stamp(tables / "status.parquet", StatusStamp).simulated,
        probe=job.settings.probe,
        folds_by=job.by,
        lead=job.settings.lead,
        choice=model.choice,
    )
    rows.write(out / "findings", asdict(stamp), tsv=False)
    write_record(out / "tasks.json", _tasks(job, splits, summary, tables / "expression.parquet", out))


def _splits(
    job: SplitJob, inputs: GeckoInputs, summary: BagSummary, usable: pd.DataFrame, tables: Path
) -> tuple[list[Split], GeckoTables]:
    cohort = PATIENTS.frame(tables / "patients.parquet").set_index("patient_id").dropna(subset="fold")
    if not (covered := usable.index.isin(list(summary.tiles))).any():
        names = " and ".join(dict.fromkeys(job.encoders))
        raise InputError(f"GECKO: no slide has features from {names}. slides/steps.tsv has the reasons.")
    benchmark, seed = bool(job.methods.get("benchmark")), job.settings.seed
    splits, rows = make_splits(
        inputs, usable[covered], folds=job.folds, by=job.by, cohort=cohort, benchmark=benchmark, seed=seed
    )
    rows.exclusions += [
        Exclusion("slide", slide, "gecko", "it lacks one encoder's features") for slide in usable.index[~covered]
    ]
    if not job.saved and (note := sampling_note(summary.tiles)):
        rows.notes.append(Note("the bags", "note", note))
    if not job.saved and any(method in WITH_GENES for methods in job.methods.values() for method in methods):
        measured = with_expression(read_matrix(tables / "expression.parquet"))
        lacking = sorted(set(splits[0].slides["patient_id"]).difference(measured))
        rows.exclusions += [Exclusion("patient", p, "pretraining with genes", "no expression") for p in lacking]
    return splits, rows


def _tasks(
    job: SplitJob, splits: Sequence[Split], summary: BagSummary, expression: Path, folder: Path
) -> TrainingTasks:
    def source(method: str) -> str:
        return f"{method if method in job.saved else job.saved[0]}.safetensors" if job.saved else CONCEPTS_FILE

    every = [Fit(method, split.name, source(method)) for split in splits for method in job.methods[split.scheme]]
    genes_measured = len(MATRIX.provenance(expression)["columns"]) if expression.exists() else 0
    settings = replace(job.settings, genes=min(job.settings.genes, genes_measured))
    size = Size([kept for kept, _ in summary.tiles.values()], summary.dimensions, settings)
    digests, tasks = {file.name: sha256(file) for file in [*folder.glob("*.*"), expression] if file.exists()}, []
    # A second cohort has one split, and nothing to train.
    for fits in [every] if job.saved else pack(every, size):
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
    return TrainingTasks(tasks, "" if job.saved else forecast(every, size))
