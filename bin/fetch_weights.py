#!/usr/bin/env python3
"""Download an encoder's files."""

from pyutils.encoders.download import download
from pyutils.task.command import command

if __name__ == "__main__":
    command(download)()
