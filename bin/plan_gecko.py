#!/usr/bin/env python3
"""Set the example patients aside, finish the concepts, make the splits, and divide the fits among tasks."""

from pyutils.gecko.tasks import run_planning
from pyutils.task.command import command

if __name__ == "__main__":
    command(run_planning)()
