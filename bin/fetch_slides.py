#!/usr/bin/env python3
"""Fetch a batch of slides one by one. Each is tiled, measured and encoded, and then deleted."""

from pyutils.fetching.run import run_fetching
from pyutils.task.command import command

if __name__ == "__main__":
    command(run_fetching)()
