#!/usr/bin/env python3
"""Report every problem of the parameters, the tables and their files; or settle the batches and the jobs."""

from pyutils.plan.run import run_plan
from pyutils.task.command import command

if __name__ == "__main__":
    command(run_plan)()
