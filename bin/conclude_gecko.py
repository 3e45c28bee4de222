#!/usr/bin/env python3
"""Evaluate every fitted method, and write GECKO's tables, checkpoints and representations."""

from pyutils.gecko.conclusion import run_conclusions
from pyutils.task.command import command

if __name__ == "__main__":
    command(run_conclusions)()
