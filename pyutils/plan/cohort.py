"""The second part of the plan, from the checked tables and the files that they name: batches, or every problem."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from pyutils.encoders.recipe import Encoder
from pyutils.plan.batches import SLIDE_BYTES, Batch, divide, weight
from pyutils.plan.files import CONCEPTS, LAUNCH, TYPES, Survey, models_of
from pyutils.plan.findings import Findings
from pyutils.plan.gecko import NO_TILES
from pyutils.plan.input_errors import (
    beyond_the_disk,
    name_problems,
    shared_files,
    too_coarse,
    too_few_permutations,
    undecidable,
    undetected,
    without_tiles,
)
from pyutils.plan.inputs import Chosen
from pyutils.plan.parameters import Parameters
from pyutils.plan.places import Answered
from pyutils.plan.saved import Saved
from pyutils.plan.slide_encoders import unserved
from pyutils.plan.spatial import NO_SPOTS, UNUSED
from pyutils.plan.tissues import unknown_types
from pyutils.predict.settings import PERMUTATIONS_PER_TEST
from pyutils.task.batch import Entry
from pyutils.task.errors import abridged


@dataclass(frozen=True)
class PatientSlides:
    """For work that needs all of one patient's slides together."""

    batch: str
    slides: list[Entry]


@dataclass
class Cohort:
    options: Parameters
    skipped: dict[str, str | None]
    saved: Saved
    problems: list[str]
    warnings: list[str]
    models: list[Encoder]  # whose weights are needed
    local_weights: dict[str, str]
    encoders: list[str]  # that encode slides
    tries_models: bool  # whether they are loaded and timed before any slide is opened
    imported: list[str]
    embedded: str | None  # the one of those that came as a table of embeddings
    images: list[str]  # GECKO's examples
    type_images: list[str]  # and those of tissue types
    spots: dict[str, Entry]
    batches: list[Batch]
    patients: dict[str, PatientSlides]


def plan_cohort(chosen: Chosen, findings: Findings, answers: Iterable[Answered]) -> Cohort:
    options, rows = chosen.options, [] if findings.embedded else findings.rows
    survey = Survey(answers, findings.digests.get("input", {}).get("file", ""))
    slides = _in_order(survey.slides(rows, gdc_url=None if options.files.slide_dir else options.fetching.gdc_url))
    imports = _in_order(survey.entry(row, row.features, "features") for row in rows if row.features)
    detections = {row.slide_id: survey.beside(row, row.detections, "detections") for row in rows if row.detections}
    spots = {row.slide_id: survey.beside(row, row.spots, "spots") for row in rows if row.spots}
    models = models_of(findings)
    local = {
        model.name: survey.find(LAUNCH, model.local, what=f"--{'slide_' * bool(model.over)}encoders:", file=False).uri
        for model in models
        if model.local
    }
    images = survey.images(CONCEPTS, findings.gecko.concepts if findings.gecko else ())
    type_images = survey.images(TYPES, findings.tissues.images if findings.tissues else ())

    encoders, whole = findings.encoders if slides else [], findings.slide_encoders
    imported = sorted({row.encoder for row in findings.rows if row.features and row.encoder})
    patient_of = {row.slide_id: row.patient_id for row in rows}
    shared, twice = shared_files(slides + imports, patient_of)
    problems = [*chosen.problems, *findings.problems, *abridged(survey.problems, "files")]
    problems += [*name_problems(encoders + whole, imported), *unserved(whole, imported, has_slides=bool(slides))]
    problems += [*too_coarse(slides, encoders, len(patient_of), options.tiling), *shared]
    problems += beyond_the_disk(slides, options.fetching)
    problems += unknown_types(options, findings.tissues) if findings.tissues else ()
    skipped, saved = chosen.skipped | ({} if spots else {"spatial": NO_SPOTS}), chosen.saved
    if findings.gecko and findings.gecko.needs_types and skipped["tissues"]:
        problems.append("--concepts: some are tissue types, which --analyses leaves out. Add tissues to it.")
    if findings.embedded:
        problems += without_tiles(options)
        skipped, saved = (
            skipped | dict.fromkeys(("gecko", "tissues"), NO_TILES),
            replace(saved, checkpoints={}, types={}),
        )

    cells = len(findings.targets) * (len(encoders) + len(whole) + len(imported) + bool(options.files.predictions))
    if "permutations" not in options.given:
        enough = max(options.benchmark.permutations, PERMUTATIONS_PER_TEST * cells)
        options = replace(options, benchmark=replace(options.benchmark, permutations=enough))
    problems += undecidable(len(findings.targets), options.benchmark.permutations) if cells else ()
    warnings = [*findings.warnings, *twice, *([UNUSED] if spots and skipped["spatial"] else [])]
    warnings += [*undetected(detections, patient_of), *too_few_permutations(cells, options.benchmark.permutations)]
    return Cohort(
        options=options,
        skipped=skipped,
        saved=saved,
        problems=problems,
        warnings=warnings,
        models=models,
        local_weights=local,
        encoders=[encoder.name for encoder in encoders],
        tries_models=bool(encoders or whole) and not options.running.download_only,
        imported=imported,
        embedded=findings.embedded,
        images=images,
        type_images=type_images,
        spots=spots,
        batches=_batches(slides + imports, detections, options.encoding.slide_batches),
        patients=_patients(slides, patient_of),
    )


def _in_order(entries: Iterable[Entry]) -> list[Entry]:
    return sorted(entries, key=lambda entry: (entry.slide_id, entry.encoder or ""))


def _batches(entries: list[Entry], detections: Mapping[str, Entry], count: int | None) -> list[Batch]:
    """All of a slide's files are in one batch, so that two encoders' features of it meet there.

    Slides that are fetched have batches of their own, named like `batch 3f`.
    """
    by_slide = defaultdict(list)
    for entry in entries:
        by_slide[entry.slide_id].append(entry)
    weights = {slide: sum(map(weight, own)) for slide, own in by_slide.items()}
    # Detections are staged for a task of their own, which must fit the same disk.
    weights |= {slide: max(weights.get(slide, 0), own.bytes / SLIDE_BYTES) for slide, own in detections.items()}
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
    sizes = {patient: sum(entry.bytes for entry in own) / SLIDE_BYTES for patient, own in by_patient.items()}
    batches = divide(sizes)
    return {patient: PatientSlides(name, by_patient[patient]) for name, own in batches.items() for patient in own}
