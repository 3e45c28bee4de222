#!/usr/bin/env python3
"""Score one encoder on each gene, and fit a model of each."""

from pyutils.benchmark.run import run_genes
from pyutils.task.command import command

if __name__ == "__main__":
    command(run_genes)()
