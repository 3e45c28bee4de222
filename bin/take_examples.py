#!/usr/bin/env python3
"""Take the examples of named tissue types from the features of a batch of slides."""

from pyutils.task.command import command
from pyutils.tissues.examples import run_examples

if __name__ == "__main__":
    command(run_examples)()
