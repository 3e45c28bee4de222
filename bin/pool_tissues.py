#!/usr/bin/env python3
"""Work out each patient's share of each tissue type, and pool the named types alone."""

from pyutils.task.command import command
from pyutils.tissues.cohort import run_shares

if __name__ == "__main__":
    command(run_shares)()
