#!/usr/bin/env python3
"""Write the report, each slide's overlay, the exports and the record of the run."""

from pyutils.report.run import run_report
from pyutils.task.command import command

if __name__ == "__main__":
    command(run_report)()
