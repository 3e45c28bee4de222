#!/usr/bin/env python3
"""Put the tile features of a batch of slides through a slide encoder."""

from pyutils.encoders.slide_networks import run_whole_slides
from pyutils.task.command import command

if __name__ == "__main__":
    command(run_whole_slides)()
