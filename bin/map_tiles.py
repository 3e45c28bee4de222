#!/usr/bin/env python3
"""Write the tiles of a batch of slides as GeoJSON, and find those that score highest and lowest."""

from pyutils.export.tiles import run_maps
from pyutils.task.command import command

if __name__ == "__main__":
    command(run_maps)()
