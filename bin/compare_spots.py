#!/usr/bin/env python3
"""Compare the tile predictions of a batch of slides with their spatial RNA, and print why any is left out."""

from pyutils.spatial.run import run_comparison
from pyutils.task.command import command

if __name__ == "__main__":
    command(run_comparison)()
