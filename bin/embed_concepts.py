#!/usr/bin/env python3
"""Encode the concepts' texts and example images."""

from pyutils.gecko.encoding import encode_concepts
from pyutils.task.command import command

if __name__ == "__main__":
    command(encode_concepts)()
