#!/usr/bin/env python3
"""Find what is stored of a batch of slides that are on a server, and name those that must be fetched."""

from pyutils.fetching.run import run_recall
from pyutils.task.command import command

if __name__ == "__main__":
    command(run_recall)()
