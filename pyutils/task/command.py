"""The conventions of the scripts in `bin/`."""

import errno
import logging
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from pyutils.task.errors import InputError

EXISTING = click.Path(exists=True, path_type=Path)
NEW = click.Path(path_type=Path)
# conf/base.config retries the last of these, with more memory, and not the others.
BAD_INPUT, DISK_FULL, OUT_OF_MEMORY = 65, 74, 104
NO_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
NO_MEMORY = r"out of memory|can('t|not) allocate memory|insufficient memory|alloc_failed"


class Worker(click.Command):
    """A command that logs to standard error, and reports without a traceback what is no fault of its own."""

    def invoke(self, ctx: click.Context) -> Any:
        log_to_stderr()
        if cards := os.environ.get("CUDA_VISIBLE_DEVICES"):
            logging.getLogger(__name__).info("CUDA_VISIBLE_DEVICES=%s", cards)
        try:
            with exhaustion_reported():
                return super().invoke(ctx)
        except InputError as error:
            click.echo(error, err=True)
            sys.exit(BAD_INPUT)


@contextmanager
def exhaustion_reported() -> Iterator[None]:
    """Exit with a status of its own when memory or disk runs out."""
    try:
        yield
    except Exception as error:
        # torch, OpenCV and safetensors raise their own classes, which only their text tells from other errors.
        text = str(error).casefold()
        if getattr(error, "errno", None) in NO_SPACE or any(os.strerror(n).casefold() in text for n in NO_SPACE):
            click.echo("The disk or its quota is full. Free some space and run again with -resume.", err=True)
            sys.exit(DISK_FULL)
        if isinstance(error, MemoryError) or re.search(NO_MEMORY, text):
            click.echo(f"The task ran out of memory: {error}", err=True)
            sys.exit(OUT_OF_MEMORY)
        raise


def log_to_stderr() -> None:
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    logging.getLogger("pyutils").setLevel(logging.INFO)
