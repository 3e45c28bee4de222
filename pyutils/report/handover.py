"""The analyses' files, each under the name that the workflow gave it."""

import json
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from pyutils.display.section import Files
from pyutils.task.batch import staged_file


class Named(NamedTuple):
    analysis: str
    name: str
    owner: str  # an encoder, a batch, or nothing
    path: Path


def read_names(names: Path, staged: Path) -> list[Named]:
    """`names` is JSON: the `analysis`, `name` and `owner` of the nth staged file."""
    return [
        Named(entry["analysis"], entry["name"], entry.get("owner", ""), staged_file(staged, number))
        for number, entry in enumerate(json.loads(names.read_bytes()), 1)
    ]


def files_of(analysis: str, named: Iterable[Named]) -> Files:
    files: Files = defaultdict(dict)
    for file in named:
        if file.analysis == analysis:
            files[file.name][file.owner] = file.path
    return files
