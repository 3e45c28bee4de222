#!/usr/bin/env python3
"""Fit one encoder's tissue types to a sample of the cohort's tiles."""

from pyutils.task.command import command
from pyutils.tissues.fitting import run_fitting

if __name__ == "__main__":
    command(run_fitting)()
