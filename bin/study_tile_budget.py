#!/usr/bin/env python3
"""Score one encoder on samples of its tiles."""

from pyutils.benchmark.run import run_budgets
from pyutils.task.command import command

if __name__ == "__main__":
    command(run_budgets)()
