#!/usr/bin/env python3
"""Settle the parameters, which analyses run, and which tables are read."""

from pyutils.plan.inputs import run_input_plan
from pyutils.task.command import command

if __name__ == "__main__":
    command(run_input_plan)()
