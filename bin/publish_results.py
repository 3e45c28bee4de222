#!/usr/bin/env python3
"""Put a run's results into --outdir, and print what the user is to be told."""

from pyutils.store.results import run_publishing
from pyutils.task.command import command

if __name__ == "__main__":
    command(run_publishing)()
