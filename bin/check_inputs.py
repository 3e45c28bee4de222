#!/usr/bin/env python3
"""Read and check the user's tables. Their problems are reported later, with those of the files that they name."""

from pyutils.plan.checking import run_check
from pyutils.task.command import command

if __name__ == "__main__":
    command(run_check)()
