"""What is at a path. A task sees only what is staged for it, so the workflow looks and tells the plan."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from pydantic import JsonValue


@dataclass(frozen=True)
class Seen:
    """As `Locations.describe` gives it."""

    uri: str
    name: str
    exists: bool
    folder: bool
    problem: str | None = None  # what keeps it from being staged, as the end of a sentence
    size: int | None = None
    changed: str | None = None  # when it was last written
    files: list["Seen"] = field(default_factory=list)  # of a folder

    @property
    def problem_as_file(self) -> str | None:
        return "is a folder. Give a file." if self.folder else self.problem


@dataclass(frozen=True)
class SeenResults:
    """What else is known of the folder that --apply names."""

    files: list[str]  # below it
    records: Mapping[str, Mapping[str, JsonValue]]  # those in its `pipeline_info/`, by name
    is_outdir: bool


@dataclass(frozen=True)
class Asked:
    """A path that a table names. `base` is the table beside which a relative one starts, or `launch`."""

    base: str
    path: str


@dataclass(frozen=True)
class Answered:
    asked: Asked
    seen: Seen


@dataclass(frozen=True)
class Listing:
    """The files that a parameter stands for: those below `folder` that match the `glob` and the pattern `names`."""

    folder: str
    glob: str
    names: str
