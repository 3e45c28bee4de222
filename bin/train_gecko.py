#!/usr/bin/env python3
"""Fit methods on their splits, or take their checkpoints for a second cohort."""

from pyutils.gecko.fitting import run_training
from pyutils.task.command import command

if __name__ == "__main__":
    command(run_training)()
