#!/usr/bin/env python3
"""Cut the pictures of tiles that an analysis asks for from a batch of slides."""

from pyutils.export.pictures import run_cutting
from pyutils.task.command import command

if __name__ == "__main__":
    command(run_cutting)()
