#!/usr/bin/env python3
"""Lay tiles over the tissue of a batch of slides, and measure them for the controls."""

from pyutils.slides.run import run_tiling
from pyutils.task.command import command

if __name__ == "__main__":
    command(run_tiling)()
