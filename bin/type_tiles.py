#!/usr/bin/env python3
"""Give every tile of a batch of slides its tissue type."""

from pyutils.task.command import command
from pyutils.tissues.assigning import run_typing

if __name__ == "__main__":
    command(run_typing)()
