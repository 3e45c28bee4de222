#!/usr/bin/env python3
"""Complete an encoder's record from its files."""

from pyutils.encoders.weights import run_resolving
from pyutils.task.command import command

if __name__ == "__main__":
    command(run_resolving)()
