"""The conventions of the scripts in `bin/`."""

import atexit
import gc
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from pyutils.task.errors import InputError, is_out_of_memory, is_out_of_space
from pyutils.task.image import check_image

EXISTING = click.Path(exists=True, path_type=Path)
NEW = click.Path(path_type=Path)
# conf/base.config retries the last of these, with more memory, and not the others.
BAD_INPUT, DISK_FULL, OUT_OF_MEMORY = 65, 74, 104


class Worker(click.Command):
    """A command that logs to standard error, and reports without a traceback what is no fault of its own."""

    def invoke(self, ctx: click.Context) -> Any:
        start_task()
        if cards := os.environ.get("CUDA_VISIBLE_DEVICES"):
            logging.getLogger(__name__).info("CUDA_VISIBLE_DEVICES=%s", cards)
        try:
            check_image()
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
        if is_out_of_space(error):
            click.echo("The disk or its quota is full. Free some space and run again with -resume.", err=True)
            sys.exit(DISK_FULL)
        if is_out_of_memory(error):
            click.echo(f"The task ran out of memory: {error}", err=True)
            sys.exit(OUT_OF_MEMORY)
        raise


def start_task() -> None:
    """Log to standard error, and spare the garbage collector all that was imported, now and on exit."""
    if not gc.isenabled():
        gc.freeze()
        gc.enable()
        atexit.register(gc.freeze)
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    logging.getLogger("pyutils").setLevel(logging.INFO)
