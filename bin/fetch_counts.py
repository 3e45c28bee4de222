#!/usr/bin/env python3
"""Fetch the STAR-Counts files that a GDC sample sheet lists."""

from pyutils.fetching.counts import run_counts
from pyutils.task.command import command

if __name__ == "__main__":
    command(run_counts)()
