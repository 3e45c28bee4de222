#!/usr/bin/env python3
"""Encode the image files that are examples of named tissue types."""

from pyutils.task.command import command
from pyutils.tissues.images import run_images

if __name__ == "__main__":
    command(run_images)()
