#!/usr/bin/env python3
"""Choose the tiles behind each target, and list those whose pictures are wanted."""

from pyutils.task.command import command
from pyutils.tissues.choosing import run_choice

if __name__ == "__main__":
    command(run_choice)()
