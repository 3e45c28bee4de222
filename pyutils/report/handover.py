"""The analyses' files, each under the name that the workflow gave it."""

import json
from pathlib import Path

from pyutils.display.section import Named
from pyutils.task.batch import staged_file


def read_names(names: Path, staged: Path) -> list[Named]:
    """`names` is JSON: the `analysis`, `name` and `owner` of the nth staged file."""
    return [
        Named(entry["analysis"], entry["name"], entry.get("owner", ""), staged_file(staged, number))
        for number, entry in enumerate(json.loads(names.read_bytes()), 1)
    ]
