#!/usr/bin/env python3
"""Download a collection of gene sets."""

from pyutils.cohort.collections import download_collection
from pyutils.task.command import command

if __name__ == "__main__":
    command(download_collection)()
