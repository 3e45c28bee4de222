#!/usr/bin/env python3
"""Predict for this cohort with a finished run's models, and evaluate them where it has the targets."""

from pyutils.benchmark.run import run_saved_models
from pyutils.task.command import command

if __name__ == "__main__":
    command(run_saved_models)()
