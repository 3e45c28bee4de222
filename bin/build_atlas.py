#!/usr/bin/env python3
"""Build and test one encoder's atlas, or place this cohort in a saved one."""

from pyutils.atlas.run import run_atlas_task
from pyutils.task.command import command

if __name__ == "__main__":
    command(run_atlas_task)()
