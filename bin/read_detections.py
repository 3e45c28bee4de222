#!/usr/bin/env python3
"""Turn a batch's cell detections into measurements for the benchmark's controls."""

from pyutils.slides.detected import run_detections
from pyutils.task.command import command

if __name__ == "__main__":
    command(run_detections)()
