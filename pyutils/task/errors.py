"""The two ways in which input can be wrong, and the two in which the machine is."""

import errno
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

MAX_LISTED = 20
NO_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
NO_MEMORY = re.compile(r"out of memory|can('t|not) allocate memory|insufficient memory|alloc_failed", re.IGNORECASE)


class InputError(Exception):
    """Problems that stop the run. Each is a sentence that names the file, the place and the remedy."""

    def __init__(self, *problems: str) -> None:
        super().__init__("\n".join(problems))
        self.problems = list(problems)


class SlideError(Exception):
    """One slide cannot be used. It gets a `failed` row with this reason, and the cohort goes on."""


@dataclass
class Messages:
    """What a check found: the `problems` that stop the run, and the `warnings` that do not."""

    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def __add__(self, other: "Messages") -> "Messages":
        return Messages(self.problems + other.problems, self.warnings + other.warnings)


def is_out_of_memory(error: BaseException) -> bool:
    """torch and OpenCV raise their own classes, which only their text tells from other errors."""
    return isinstance(error, MemoryError) or NO_MEMORY.search(str(error)) is not None


def is_out_of_space(error: BaseException) -> bool:
    return getattr(error, "errno", None) in NO_SPACE or any(os.strerror(code) in str(error) for code in NO_SPACE)


def examples(items: Sequence[object], limit: int = 3) -> str:
    """The first few items as running text, with a count of the rest."""
    rest = f" and {len(items) - limit} more" if len(items) > limit else ""
    return ", ".join(str(item) for item in items[:limit]) + rest


def abridged(problems: Sequence[str], source: str) -> list[str]:
    """Keep a long list of one file's problems readable."""
    rest = [f"{source}: and {len(problems) - MAX_LISTED} more problems."] if len(problems) > MAX_LISTED else []
    return [*problems[:MAX_LISTED], *rest]
