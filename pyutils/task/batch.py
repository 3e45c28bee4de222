"""A batch of slides, as the workflow stages it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path


@dataclass(frozen=True)
class Entry:
    """A slide, or its features, detections or spots, as the plan lists it."""

    slide_id: str
    staged: Sequence[str] = ()  # where its files are, and then its mask
    bytes: int = 0
    # When each was last written. Nextflow's cache would miss a change that keeps a file's size and time.
    changed: Sequence[str | None] = ()
    mpp: float | None = None
    name: str = ""
    files: Sequence[str] = ()  # by their paths from the slide's own folder
    source: str | None = None
    mask: str | None = None
    encoder: str | None = None  # of imported features
    simulated: bool = False


@dataclass(frozen=True)
class StagedSlide:
    """`path` is the slide or its feature file, with any companion files beside it under their own names."""

    slide_id: str
    path: Path
    mpp: float | None = None
    mask: Path | None = None
    encoder: str | None = None
    simulated: bool = False
    files: Sequence[Path] = ()  # all that it is made of, with `path` first if that is a file
    keys: Mapping[str, str] = field(default_factory=dict)  # of the features to make, by encoder
    source: str | None = None  # the path or URI that it was staged from


def staged_file(staged: Path, number: int) -> Path:
    """Nextflow puts the nth file of a list alone in `<staged>/<n>`, from 1, so that equal names cannot collide."""
    (file,) = (staged / str(number)).iterdir()
    return file.absolute()


def staged_files(staged: Path) -> list[Path]:
    """All of those, in order."""
    return [staged_file(staged, number) for number, _ in enumerate(staged.glob("[0-9]*"), 1)]


def staged_slides(entries: Sequence[Entry], staged: Path) -> list[StagedSlide]:
    """The files of one slide are linked back together, which multi-file formats need."""
    files = (staged_file(staged, number) for number in count(1))
    slides = []
    for position, entry in enumerate(entries):
        folder = staged / "linked" / str(position)
        path, links = folder / entry.name, [folder / name for name in entry.files]
        for link in links:
            link.parent.mkdir(parents=True, exist_ok=True)
            link.unlink(missing_ok=True)
            link.symlink_to(next(files))
        mask = next(files) if entry.mask else None
        links.sort(key=lambda link: link != path)
        slides.append(
            StagedSlide(
                entry.slide_id, path, entry.mpp, mask, entry.encoder, entry.simulated, links, source=entry.source
            )
        )
    return slides
