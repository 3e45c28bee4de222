"""Small results that a resumed run need not work out again, such as one target's scores or one figure.

Nextflow's cache knows only whole tasks. These are kept in the work folder, under a digest of all that they depend on.
"""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import joblib

from pyutils.store.places import Place
from pyutils.task.files import sha256, staged_code


@dataclass(frozen=True)
class Memo:
    """With no `folder`, nothing is kept."""

    folder: Place | None = None
    code: str = ""  # a digest of the task's Python code

    @classmethod
    def read(cls, path: Path) -> "Memo":
        """From the JSON that `lib/Folders.groovy` writes. The folder is the session's, so only -resume finds it."""
        return cls(Place.at(json.loads(path.read_bytes())["memo"]), sha256(*staged_code()))

    def key(self, *inputs: object) -> str:
        return hashlib.sha256(f"{self.code} {joblib.hash(inputs, 'sha1')}".encode()).hexdigest() if self.folder else ""

    def get(self, key: str) -> bytes | None:
        """None unless it was kept and is whole."""
        if not self.folder or not (self.folder / key).is_file():
            return None
        content = (self.folder / key).read()
        return content[32:] if hashlib.sha256(content[32:]).digest() == content[:32] else None

    def put(self, key: str, content: bytes) -> bytes:
        # A task that cannot write there has only saved a later run no time.
        with suppress(OSError):
            if self.folder:
                (self.folder / key).write(hashlib.sha256(content).digest() + content)
        return content

    def kept(self, make: Callable[[], bytes], *inputs: object) -> bytes:
        """What `make` gives, which must depend on nothing but the `inputs`."""
        return self.get(key := self.key(*inputs)) or self.put(key, make())
