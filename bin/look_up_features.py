#!/usr/bin/env python3
"""Find a batch's features in the store, and name the slides that are still to be encoded."""

from pyutils.encoders.batch import run_look_up
from pyutils.task.command import command

if __name__ == "__main__":
    command(run_look_up)()
