"""The second part of the plan, from the checked tables and the files that they name: batches, or every problem."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

from pyutils.plan.analyses import ANALYSES
from pyutils.plan.applying import missing_encoders
from pyutils.plan.checked import CheckedTables
from pyutils.plan.files import LAUNCH, Survey
from pyutils.plan.input_errors import (
    beyond_the_disk,
    name_problems,
    shared_files,
    too_coarse,
    undetected,
    without_tiles,
)
from pyutils.plan.inputs import Chosen
from pyutils.plan.places import Answered
from pyutils.plan.slide_encoders import unserved
from pyutils.run.analysis import CohortPlan, PatientSlides
from pyutils.run.batches import SLIDE_BYTES, Batch, divide, weight
from pyutils.task.batch import Entry
from pyutils.task.errors import abridged


def plan_cohort(chosen: Chosen, checked: CheckedTables, answers: Iterable[Answered]) -> CohortPlan:
    options, rows = chosen.options, checked.rows_with_files
    survey = Survey(answers, checked.digests.get("input", {}).get("file", ""))
    slides = _in_order(survey.slides(rows, gdc_url=None if options.files.slide_dir else options.fetching.gdc_url))
    imports = _in_order(survey.entry(row, row.features, "features") for row in rows if row.features)
    detections = {row.slide_id: survey.beside(row, row.detections, "detections") for row in rows if row.detections}
    spots = {row.slide_id: survey.beside(row, row.spots, "spots") for row in rows if row.spots}
    local = {
        model.name: survey.find(LAUNCH, model.local, what=f"--{'slide_' * bool(model.over)}encoders:", file=False).uri
        for model in checked.models
        if model.local
    }
    images = {table: survey.images(table, examples) for table, examples in checked.images.items()}

    encoders, whole = checked.encoders if slides else [], checked.slide_encoders
    imported = sorted({row.encoder for row in checked.rows if row.features and row.encoder})
    # With tables alone, `without_tiles` says what is wrong.
    tiled = {entry.encoder or "" for entry in imports} or set(imported)
    patient_of = {row.slide_id: row.patient_id for row in rows}
    messages = shared_files(slides + imports, patient_of)
    if chosen.saved.weights and not (chosen.problems or checked.problems):
        names = [*(encoder.name for encoder in encoders + whole), *imported]
        messages += missing_encoders(chosen.saved.weights, names, named=bool(options.files.named_inputs))
    problems = [*chosen.problems, *checked.problems, *abridged(survey.problems, "files")]
    problems += [*name_problems(encoders + whole, imported), *unserved(whole, tiled, has_slides=bool(slides))]
    problems += [*too_coarse(slides, encoders, len(patient_of), options.tiling), *messages.problems]
    problems += beyond_the_disk(slides, options.fetching)
    cohort = CohortPlan(
        options=options,
        skipped=dict(chosen.skipped),
        saved=replace(chosen.saved),
        problems=problems,
        warnings=[*checked.warnings, *messages.warnings, *undetected(detections, patient_of)],
        targets=len(checked.targets),
        models=checked.models,
        local_weights=local,
        encoders=[encoder.name for encoder in encoders],
        tries_models=bool(encoders or whole) and not options.running.download_only,
        imported=imported,
        embedded=checked.embedded,
        images=images,
        spots=spots,
        batches=_batches(slides + imports, detections, options.encoding.slide_batches),
        patients=_patients(slides, patient_of),
    )
    cohort.problems += [] if cohort.has_tiles else without_tiles(options)
    for analysis in ANALYSES:
        analysis.review(cohort, checked.analyses)
    return cohort


def _in_order(entries: Iterable[Entry]) -> list[Entry]:
    return sorted(entries, key=lambda entry: (entry.slide_id, entry.encoder or ""))


def _batches(entries: list[Entry], detections: Mapping[str, Entry], count: int | None) -> list[Batch]:
    """All of a slide's files are in one batch, so that two encoders' features of it meet there.

    Slides that are fetched have batches of their own, named like `batch 3f`.
    """
    by_slide = defaultdict(list)
    for entry in entries:
        by_slide[entry.slide_id].append(entry)
    weights = {slide: sum(map(weight, files)) for slide, files in by_slide.items()}
    # Detections are staged for a task of their own, which must fit the same disk.
    weights |= {slide: max(weights.get(slide, 0), file.bytes / SLIDE_BYTES) for slide, file in detections.items()}
    remote = {entry.slide_id for entry in entries if entry.remote}
    return [
        Batch(
            name + "f" * fetched,
            members,
            [entry for slide in members for entry in by_slide[slide] if not entry.encoder],
            [entry for slide in members for entry in by_slide[slide] if entry.encoder],
            [detections[slide] for slide in members if slide in detections],
            fetched,
        )
        for fetched in (False, True)
        for name, members in divide({s: w for s, w in weights.items() if (s in remote) == fetched}, count=count).items()
    ]


def _patients(slides: list[Entry], patient_of: Mapping[str, str]) -> dict[str, PatientSlides]:
    by_patient = defaultdict(list)
    for entry in slides:
        by_patient[patient_of[entry.slide_id]].append(entry)
    # By their bytes alone, because that work is on a few of the patients.
    sizes = {patient: sum(entry.bytes for entry in files) / SLIDE_BYTES for patient, files in by_patient.items()}
    batch_of = {patient: name for name, patients in divide(sizes).items() for patient in patients}
    return {patient: PatientSlides(name, by_patient[patient]) for patient, name in batch_of.items()}
