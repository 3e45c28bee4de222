#!/usr/bin/env python3
"""Load every model on the kind of machine that will encode. Settle each tile encoder's precision, and time it."""

from pyutils.encoders.trial import run_trials
from pyutils.task.command import command

if __name__ == "__main__":
    command(run_trials)()
