#!/usr/bin/env python3
"""Give each slide one status, and say whether too many failures, or copies, must stop the run."""

from pathlib import Path

from pyutils.cohort.options import StatusJob
from pyutils.cohort.status import read_steps, run_status
from pyutils.task.command import Staged, command
from pyutils.task.files import write_json


def main(job: StatusJob, slides: Path, steps: Staged, optional: Staged, problems: Path, out: Path) -> None:
    write_json(problems, run_status(job, slides, read_steps(*steps), read_steps(*optional), out))


if __name__ == "__main__":
    command(main)()
