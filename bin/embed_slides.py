#!/usr/bin/env python3
"""Put all tiles of a batch of slides through every fitted method of the GECKO branch."""

from pyutils.gecko.embedding import run_embedding
from pyutils.task.command import command

if __name__ == "__main__":
    command(run_embedding)()
