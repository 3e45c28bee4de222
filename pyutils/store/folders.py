"""Where a run keeps things."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pyutils.store.places import Place

LOCK = ".lock"


@dataclass(frozen=True)
class Folders:
    work: Place
    outdir: Place
    reuse: Place | None = None
    session: str = ""  # Nextflow's, which -resume keeps
    owner: str = ""  # what this run has written into the lock on `outdir`; nothing if it writes no results
    afresh: bool = False  # whether only this session's features may be reused
    link: bool = False  # whether files in `outdir` may be hard links to those in `work`
    checking: bool = False  # whether the run may write only `check/` in `outdir`

    @classmethod
    def read(cls, path: Path) -> "Folders":
        """From the JSON that `lib/Folders.groovy` writes."""
        run = json.loads(path.read_bytes())
        return cls(
            Place.at(run["work"]),
            Place.at(run["outdir"]),
            Place.at(run["reuse_path"]) if run["reuse_path"] else None,
            run["session"],
            run["owner"],
            afresh=run["reuse"] == "none",
            link=run["publish_dir_mode"] != "copy",
            checking=run["check_only"],
        )

    @property
    def records(self) -> Place:
        """The folder of the lock and of the run's records."""
        return self.outdir / ("check" if self.checking else "pipeline_info")


# For an argument of a step, which Nextflow gives as that JSON.
StagedFolders = Annotated[Folders, Folders.read]
