#!/usr/bin/env python3
"""Draw the training bags of a batch of slides, and take from them the tiles that are examples of concepts."""

from pyutils.gecko.training_bags import run_sampling
from pyutils.task.command import command

if __name__ == "__main__":
    command(run_sampling)()
