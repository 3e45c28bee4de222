#!/usr/bin/env python3
"""Join every task's findings, correct for their number, and print each target's verdict."""

from pyutils.benchmark.run import run_conclusions
from pyutils.task.command import command

if __name__ == "__main__":
    command(run_conclusions)()
