"""The analyses' files, each under the name that the workflow gave it."""

import json
from pathlib import Path

from pyutils.display.section import Named
from pyutils.task.batch import staged_files


def read_names(names: Path) -> list[Named]:
    """`names` is JSON: the `analysis`, `name` and `owner` of each file that is staged in `analyses/` beside it."""
    entries = zip(json.loads(names.read_bytes()), staged_files(names.with_name("analyses")), strict=True)
    return [Named(entry["analysis"], entry["name"], entry.get("owner", ""), file) for entry, file in entries]
