"""A batch of slides, as the workflow stages it."""

import json
from dataclasses import dataclass
from itertools import count
from pathlib import Path


@dataclass(frozen=True)
class StagedSlide:
    """`path` is the slide or its feature file, with any companion files beside it under their own names."""

    slide_id: str
    path: Path
    mpp: float | None = None
    mask: Path | None = None
    encoder: str | None = None
    simulated: bool = False


def staged_file(staged: Path, number: int) -> Path:
    """Nextflow puts the nth file of a list alone in `<staged>/<n>`, from 1, so that equal names cannot collide."""
    (file,) = (staged / str(number)).iterdir()
    return file.absolute()


def read_batch(manifest: Path, staged: Path) -> list[StagedSlide]:
    """The files of one slide are linked back together, which multi-file formats need."""
    files = (staged_file(staged, number) for number in count(1))
    slides = []
    for position, entry in enumerate(json.loads(manifest.read_text(encoding="utf-8"))):
        folder = staged / "linked" / str(position)
        for name in entry["files"]:
            link = folder / name
            link.parent.mkdir(parents=True, exist_ok=True)
            link.unlink(missing_ok=True)
            link.symlink_to(next(files))
        mask = next(files) if entry.get("mask") else None
        slide = StagedSlide(
            entry["slide_id"], folder / entry["name"], entry["mpp"], mask, entry.get("encoder"), entry["simulated"]
        )
        slides.append(slide)
    return slides
