"""Score every fitted method, choose those that lead and explain, and say where training did not help."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from itertools import groupby
from operator import attrgetter
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from pyutils.gecko.checkpoint import Checkpoint, save_checkpoint
from pyutils.gecko.choice import attention_tests, choose, fold_candidates, lead_predictions
from pyutils.gecko.fitted import Fitted, SlideVectors, fitted_folders, read_fitted, read_vectors
from pyutils.gecko.metrics import metric_tables
from pyutils.gecko.predictions import Predicted, predict
from pyutils.gecko.settings import BASELINES, FOR_BENCHMARK, SUPERVISED, Choice
from pyutils.gecko.strips import strip_pictures
from pyutils.gecko.tables import GeckoStamp, GeckoTables, Maps, Note, read_stamp
from pyutils.tables.results import REPRESENTATION, PatientEmbedding, RepresentationStamp
from pyutils.task.command import Staged
from pyutils.task.records import write_record

# The largest attention of a bag, over the even share, below which it has singled out nothing.
FLAT = 2

# The rows of each representation that enters the benchmark, and its stamp, by its name.
Representations = dict[str, tuple[list[PatientEmbedding], RepresentationStamp]]


def run_conclusions(plan: Path, fitted: Staged, embedded: Staged, others: Staged, wanted: Path, out: Path) -> None:
    """Write `gecko/`, the representations that enter the benchmark, and the pictures that are `wanted`.

    `embedded` has each batch's vectors and maps, and `others` the means of the run's other encoders.
    """
    predicted, stamp = Predicted(tables=GeckoTables.read(plan / "findings")), read_stamp(plan / "findings")
    representations: Representations = {}
    checkpoints: dict[str, Checkpoint] = {}
    for name, folders in groupby(fitted_folders(fitted), lambda folder: folder.parent.name):
        by_method = read_vectors(batch / "vectors" / f"{name}.safetensors" for batch in embedded)
        for method in map(read_fitted, folders):
            vectors = by_method.get(method.model.method, {})
            model = predict(method, vectors, predicted, others)
            _add_fold(method, vectors, representations)
            if file := _checkpoint_name(method):
                checkpoints[file] = model
    for name, (rows, described) in representations.items():
        rows.sort(key=attrgetter("fold", "patient_id"))
        REPRESENTATION.write(out / "representations" / name / "gecko.parquet", rows, described)
    tables, choice = conclude(predicted, stamp)
    for each in (tables, chosen_maps([batch / "findings" for batch in embedded], choice.mapped)):
        each.write(out / "gecko", asdict(replace(stamp, lead=choice.lead, choice=choice)))
    for file, model in checkpoints.items():
        save_checkpoint(replace(model, choice=choice), out / "gecko" / "checkpoints" / f"{file}.safetensors")
    write_record(wanted, strip_pictures(out / "gecko"))


def _checkpoint_name(fitted: Fitted) -> str | None:
    """Every method is saved as it is fitted on all patients, and most also for each fold."""
    method, split = fitted.model.method, fitted.split
    if fitted.history.skipped or split.scheme == "applied":
        return None
    if split.scheme == "all":
        return method
    return None if method in (*BASELINES, *SUPERVISED) else f"{method}-{split.name}"


def _add_fold(fitted: Fitted, vectors: SlideVectors, representations: Representations) -> None:
    """Every patient's embeddings, if the model is of one of the benchmark's folds."""
    model, split = fitted.model, fitted.split
    for (kind, method, embedding), by_slide in vectors.items():
        if split.for_benchmark and kind == "embedding" and method in FOR_BENCHMARK:
            name = f"{model.encoders[1]}@{method}{'_concepts' if embedding == 'concept' else ''}"
            stamp = RepresentationStamp(
                features=name, pooling="gecko", recipe=model.recipes[1], with_genes=method != "gecko"
            )
            rows, _ = representations.setdefault(name, ([], stamp))
            patients = split.patients(by_slide).iterrows()
            rows += [PatientEmbedding(patient, split.fold, values.to_numpy()) for patient, values in patients]


def conclude(predicted: Predicted, stamp: GeckoStamp) -> tuple[GeckoTables, Choice]:
    classes, rows = stamp.classes, predicted.tables
    tests = attention_tests(predicted.attended, classes)
    leads = list(fold_candidates(predicted.evidence, classes, seed=stamp.seed)) if stamp.lead == "auto" else []
    choice = stamp.choice or choose(stamp.lead, leads, tests, {row.method for row in rows.scores})
    tested = [*predicted.tested, *lead_predictions(leads, predicted.tested, predicted.evidence, classes)]
    tested.sort(key=attrgetter("cell.method", "fold", "cell.embedding"))
    tables = replace(
        metric_tables(tested, classes, examples=stamp.examples, seed=stamp.seed),
        predictions=[row for part in tested for row in part.rows()],
        concept_accuracy=sorted(rows.concept_accuracy, key=attrgetter("method", "fold")),
        concepts=rows.concepts,
        folds=rows.folds,
        scores=sorted(rows.scores, key=attrgetter("method")),
        leads=sorted(leads, key=attrgetter("method", "fold", "embedding")),
        attention_tests=tests,
        training=sorted(rows.training, key=attrgetter("method", "split")),
        exclusions=rows.exclusions,
    )
    tables.notes = [*sorted(dict.fromkeys(rows.notes), key=attrgetter("what")), *_warnings(tables, choice)]
    return tables, choice


def chosen_maps(batches: Sequence[Path], method: str) -> Maps:
    """Every method has maps, and only one's are kept. They stay Arrow tables, since a cohort's have very many rows."""

    def chosen(name: str) -> pa.Table:
        parts = [pq.read_table(batch / f"{name}.parquet", filters=[("method", "=", method)]) for batch in batches]
        return pa.concat_tables(parts).sort_by("slide_id")

    return Maps(**{name: chosen(name) for name in Maps.kinds()})


def _warnings(tables: GeckoTables, choice: Choice) -> Iterator[Note]:
    for row in tables.summary:
        if (row.method, row.shots) == ("gecko", 0) and row.gain and row.gain.low <= 0:
            gain = f"{row.gain.value:+.2f} [{row.gain.low:+.2f}, {row.gain.high:+.2f}]"
            against = f"Against {row.against}, GECKO-Zero's AUC differs by {gain}"
            yield Note("training", "warning", f"pretrained GECKO does no better than the untrained prior. {against}")
    peaks = [row.peak_attention for row in tables.training if (row.method, row.split) == ("gecko", "all")]
    if choice.mapped == "gecko" and peaks and peaks[-1] < FLAT:
        reason = f"it stayed flat ({peaks[-1]:.1f} times the even share at most), so top tiles say little"
        yield Note("attention", "warning", reason)
