"""How a training task that is run again finds the epochs of its interrupted attempt."""

import hashlib
import json
import shutil
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from pyutils.gecko.job import Job
from pyutils.task.files import sha256, staged_code, written_whole


def progress_file(job: Job, inputs: Sequence[Path], *, work: Path) -> Path:
    """Where this task saves its epochs, in its own folder.

    The name is a digest of the job and its other `inputs`. If a task under `work`, Nextflow's work folder, has left a
    file of that name, the newest is copied there first.
    """
    sources = [*job.bags.concept.values(), *job.bags.deep.values()]
    files = [sha256(file) for file in [*inputs, *staged_code()] if file.exists()]
    described = json.dumps(
        [job.method, asdict(job.settings), files, [job.bags.stamp(file) for file in sources]], sort_keys=True
    )
    own = Path(f"progress-{hashlib.sha256(described.encode()).hexdigest()[:32]}.safetensors")
    if earlier := list(work.glob(f"[0-9a-f][0-9a-f]/*/{own.name}")):
        with written_whole(own) as partial:
            shutil.copy(max(earlier, key=lambda file: file.stat().st_mtime), partial)
    return own
