#!/usr/bin/env python3
"""Settle who is in the study, their folds, their targets and their controls."""

from pyutils.cohort.build import run_cohort
from pyutils.task.command import command

if __name__ == "__main__":
    command(run_cohort)()
