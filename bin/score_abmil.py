#!/usr/bin/env python3
"""Train ABMIL on one encoder's bags in each of the benchmark's folds, and compare it with the mean."""

from pyutils.benchmark.abmil import run_abmil
from pyutils.task.command import command

if __name__ == "__main__":
    command(run_abmil)()
