#!/usr/bin/env python3
"""Store a batch of feature files that were made elsewhere."""

from pyutils.encoders.import_batch import run_importing
from pyutils.task.command import command

if __name__ == "__main__":
    command(run_importing)()
