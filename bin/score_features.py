#!/usr/bin/env python3
"""Score the controls, an encoder, or one variant of an encoder, on every target."""

from pyutils.benchmark.run import run_contest
from pyutils.task.command import command

if __name__ == "__main__":
    command(run_contest)()
