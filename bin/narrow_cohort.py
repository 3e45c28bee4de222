#!/usr/bin/env python3
"""Keep those rows of the cohort's tables that one encoder's atlas reads."""

from pyutils.atlas.study import run_narrowing
from pyutils.task.command import command

if __name__ == "__main__":
    command(run_narrowing)()
