#!/usr/bin/env python3
"""Write a simulated cohort with known truth."""

from pyutils.simulate.cohort import simulate_cohort
from pyutils.task.command import command

if __name__ == "__main__":
    command(simulate_cohort)()
