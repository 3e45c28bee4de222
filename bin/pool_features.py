#!/usr/bin/env python3
"""Pool one encoder's slides into a representation of the patients."""

from pathlib import Path

from pyutils.pooling.cohort import run_pooling
from pyutils.pooling.settings import PoolingJob
from pyutils.task.command import Staged, command
from pyutils.task.errors import InputError
from pyutils.task.records import write_record


def main(
    job: PoolingJob, reduced: Staged, batches: int, status: Path, training: Path, messages: Path, out: Path
) -> None:
    if len(reduced) < batches:
        raise InputError(
            f"A REDUCE task for {job.encoder} failed and was ignored. Mend it, and run again with -resume."
        )
    write_record(messages, run_pooling(job, reduced, status, sorted(training.glob("*")), out))


if __name__ == "__main__":
    command(main)()
