"""A batch of slides, as the workflow stages it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path


@dataclass(frozen=True)
class Remote:
    """A file on a server, and what is known of it."""

    url: str
    size: int | None = None
    md5: str | None = None
    gdc: bool = False  # whether it is asked for with the GDC's token
    version: str | None = None  # the server's name for its content: an ETag, or the time of its last change

    @property
    def identity(self) -> str | None:
        """What changes with its bytes, if anything does."""
        return self.md5 or (self.version and f"{self.url} {self.size} {self.version}")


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
    remote: Remote | None = None  # for a slide that its task fetches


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
    remote: Remote | None = None  # where `path` is to be fetched from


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
        slide = StagedSlide(entry.slide_id, path, entry.mpp, mask, entry.encoder, entry.simulated, links)
        slides.append(replace(slide, source=entry.source, remote=entry.remote))
    return slides
