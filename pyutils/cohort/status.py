"""One status for each slide, from what every step said of it."""

import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from pyutils.cohort.options import StatusJob
from pyutils.tables.features import LEFT_OUT, STEPS
from pyutils.tables.parquet import Row
from pyutils.tables.results import SLIDES, STATUS, Exclusion, SlideStatus, write_with_tsv
from pyutils.task.errors import abridged


def read_steps(path: Path) -> list[Row]:
    """The workflow gathers the rows of encoding and importing itself, as JSON."""
    return list(
        (STEPS.table(json.loads(path.read_bytes())) if path.suffix == ".json" else STEPS.read(path)).to_pylist()
    )


def run_status(job: StatusJob, slides: Path, steps: Sequence[Row], optional: Sequence[Row], results: Path) -> list[str]:
    """Write the status and the steps, and return why the run must stop. No `optional` step can fail a slide."""
    status, about = slide_status(SLIDES.read(slides).to_pylist(), steps), SLIDES.provenance(slides)
    problems = over_limit(status, max_failed=job.max_failed) + copies(status, steps)
    rows = [*steps, *optional]
    rows.sort(key=lambda row: (row["slide_id"], row["step"] != "tile", row["encoder"] or "", row["tile_um"] or 0))
    write_with_tsv(STATUS, results / job.folder / "status.parquet", [SlideStatus(**row) for row in status], about)
    write_with_tsv(STEPS, results / job.folder / "steps.parquet", rows, about)
    return [text.replace("slides/status.tsv", f"{job.folder}/status.tsv") for text in problems]


def slide_status(slides: Sequence[Row], steps: Sequence[Row]) -> list[Row]:
    """A slide that failed anywhere has failed for every encoder, so that encoders are compared on the same slides.

    Tile counts are those of the last step of the slide's first encoder by name.
    """
    by_slide = defaultdict(list)
    for step in sorted(steps, key=lambda step: (step["step"], step["encoder"] or "", step["tile_um"] or 0)):
        by_slide[step["slide_id"]].append(step)
    return [_status(slide, by_slide[slide["slide_id"]]) for slide in sorted(slides, key=lambda row: row["slide_id"])]


def _status(slide: Row, steps: list[Row]) -> Row:
    def said(column: str) -> list[Any]:
        return list(dict.fromkeys(step[column] for step in steps if step[column] is not None))

    failed = set(said("status")) != {"ok"}
    untried = f"Left out: {slide['left_out']}." if slide.get("left_out") else "Its task failed. .nextflow.log says why."
    return {
        **slide,
        **{column: next(iter(said(column)), None) for column in ("mpp", "mpp_source")},
        "status": "failed" if failed else "ok",
        "reason": (" ".join(said("reason")) or None) if steps else untried,
        "left_out": bool(slide.get("left_out")) or LEFT_OUT in said("status"),
        "warning": " ".join(said("warning")) or None,
        "n_tiles": 0 if failed else next(iter(said("n_tiles")), 0),
        "n_dropped": max(said("n_dropped"), default=0),
    }


def left_out_by_steps(steps: pd.DataFrame) -> list[Exclusion]:
    rows = steps[steps["status"] == LEFT_OUT].drop_duplicates("slide_id")
    return [Exclusion("slide", slide, "cohort", why) for slide, why in rows[["slide_id", "reason"]].to_numpy()]


def over_limit(status: Sequence[Row], *, max_failed: float) -> list[str]:
    """The message that stops the run if too large a share of slides failed, or all of them; else nothing."""
    status = [row for row in status if not row.get("left_out")] or status
    failed = [f"{row['slide_id']}: {row['reason']}" for row in status if row["status"] == "failed"]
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


def copies(status: Sequence[Row], steps: Sequence[Row]) -> list[str]:
    """A message for each slide whose content, a file's or its features', is also that of another patient's slide."""
    patient_of = {row["slide_id"]: row["patient_id"] for row in status if row["status"] == "ok"}
    first_with: dict[str, str] = {}
    pairs = set()
    for step in sorted(steps, key=lambda step: step["slide_id"]):
        if step.get("content_sha256") and (slide := step["slide_id"]) in patient_of:
            first = first_with.setdefault(step["content_sha256"], slide)
            if patient_of[first] != patient_of[slide]:
                pairs.add((first, slide))
    problems = [
        f"Slides {first} (patient {patient_of[first]}) and {second} (patient {patient_of[second]}) have the same "
        "content, which would be both trained and tested on. Remove one, or give both the same patient."
        for first, second in sorted(pairs)
    ]
    return abridged(problems, "slides")
