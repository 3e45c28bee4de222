#!/usr/bin/env python3
"""Print the tiles, disk and tasks that a run will take."""

from pyutils.plan.forecast import forecast
from pyutils.task.command import command

if __name__ == "__main__":
    command(forecast)()
