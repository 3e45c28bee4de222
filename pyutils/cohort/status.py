"""One status for each slide, from what every step said of it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeVar

from pyutils.cohort.options import StatusJob
from pyutils.tables.features import LEFT_OUT, STEPS, Step
from pyutils.tables.results import SLIDES, STATUS, Exclusion, ListedSlide, SlideStatus, write_with_tsv
from pyutils.task.errors import abridged
from pyutils.task.records import read_record

Value = TypeVar("Value")


def read_steps(*paths: Path) -> list[Step]:
    """The workflow gathers the rows of encoding and importing itself, as JSON."""
    tables = (read_record(list[Step], path) if path.suffix == ".json" else STEPS.rows(path) for path in paths)
    return [step for table in tables for step in table]


def run_status(
    job: StatusJob, slides: Path, steps: Sequence[Step], optional: Sequence[Step], results: Path
) -> list[str]:
    """Write the status and the steps, and return why the run must stop. No `optional` step can fail a slide."""
    status, stamp = slide_status(SLIDES.rows(slides), steps), SLIDES.provenance(slides)
    problems = over_limit(status, max_failed=job.max_failed) + copies(status, steps)
    rows = [*steps, *optional]
    rows.sort(key=lambda row: (row.slide_id, row.step != "tile", row.encoder or "", row.tile_um or 0))
    write_with_tsv(STATUS, results / job.folder / "status.parquet", status, stamp)
    write_with_tsv(STEPS, results / job.folder / "steps.parquet", rows, stamp)
    return [text.replace("slides/status.tsv", f"{job.folder}/status.tsv") for text in problems]


def slide_status(slides: Sequence[ListedSlide], steps: Sequence[Step]) -> list[SlideStatus]:
    """A slide that failed anywhere has failed for every encoder, so that encoders are compared on the same slides.

    Tile counts are those of the last step of the slide's first encoder by name.
    """
    by_slide = defaultdict(list)
    for step in sorted(steps, key=lambda step: (step.step, step.encoder or "", step.tile_um or 0)):
        by_slide[step.slide_id].append(step)
    return [_status(slide, by_slide[slide.slide_id]) for slide in sorted(slides, key=lambda slide: slide.slide_id)]


def _status(slide: ListedSlide, steps: list[Step]) -> SlideStatus:
    outcomes = {step.status for step in steps}
    untried = f"Left out: {slide.left_out}." if slide.left_out else "Its task failed. .nextflow.log says why."
    return SlideStatus(
        slide_id=slide.slide_id,
        status="ok" if outcomes == {"ok"} else "failed",
        reason=_sentences(step.reason for step in steps) if steps else untried,
        mpp=_first(step.mpp for step in steps),
        n_tiles=(_first(step.n_tiles for step in steps) or 0) if outcomes == {"ok"} else 0,
        patient_id=slide.patient_id,
        site=slide.site,
        mpp_source=_first(step.mpp_source for step in steps),
        n_dropped=max((step.n_dropped or 0 for step in steps), default=0),
        warning=_sentences(step.warning for step in steps),
        left_out=bool(slide.left_out) or LEFT_OUT in outcomes,
    )


def _first(values: Iterable[Value | None]) -> Value | None:
    return next((value for value in values if value is not None), None)


def _sentences(texts: Iterable[str | None]) -> str | None:
    return " ".join(dict.fromkeys(filter(None, texts))) or None


def left_out_by_steps(steps: Sequence[Step]) -> list[Exclusion]:
    reasons: dict[str, str] = {}
    for step in steps:
        if step.status == LEFT_OUT:
            reasons.setdefault(step.slide_id, step.reason or "")
    return [Exclusion("slide", slide, "cohort", why) for slide, why in reasons.items()]


def over_limit(status: Sequence[SlideStatus], *, max_failed: float) -> list[str]:
    """The message that stops the run if too large a share of slides failed, or all of them; else nothing."""
    status = [row for row in status if not row.left_out] or status
    failed = [f"{row.slide_id}: {row.reason}" for row in status if row.status == "failed"]
    if not failed:
        return []
    if len(failed) == len(status):
        return ["No slide can be used. slides/status.tsv has every reason.", *abridged(failed, "slides")]
    if len(failed) / len(status) > max_failed:
        return [
            f"{len(failed)} of {len(status)} slides failed, more than the limit of {max_failed:.0%}. Mend or remove "
            "them, or raise --max_failed_slides, and run again with -resume. slides/status.tsv has every reason.",
            *abridged(failed, "slides"),
        ]
    return []


def copies(status: Sequence[SlideStatus], steps: Sequence[Step]) -> list[str]:
    """A message for each slide whose content, a file's or its features', is also that of another patient's slide."""
    patient_of = {row.slide_id: row.patient_id for row in status if row.status == "ok"}
    first_with: dict[str, str] = {}
    pairs = set()
    for step in sorted(steps, key=lambda step: step.slide_id):
        if step.content_sha256 and (slide := step.slide_id) in patient_of:
            first = first_with.setdefault(step.content_sha256, slide)
            if patient_of[first] != patient_of[slide]:
                pairs.add((first, slide))
    problems = [
        f"Slides {first} (patient {patient_of[first]}) and {second} (patient {patient_of[second]}) have the same "
        "content, which would be both trained and tested on. Remove one, or give both the same patient."
        for first, second in sorted(pairs)
    ]
    return abridged(problems, "slides")
