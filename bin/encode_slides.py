#!/usr/bin/env python3
"""Encode the tiles of a batch of slides, with encoders that share a tile geometry."""

from pyutils.encoders.batch import run_encoding
from pyutils.task.command import command

if __name__ == "__main__":
    command(run_encoding)()
