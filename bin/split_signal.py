#!/usr/bin/env python3
"""Say which tissue type carries each target that one encoder predicts."""

from pyutils.task.command import command
from pyutils.tissues.targets import run_carriers

if __name__ == "__main__":
    command(run_carriers)()
