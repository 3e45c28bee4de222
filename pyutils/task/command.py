"""The conventions of the scripts in `bin/`."""

import logging
import sys
from pathlib import Path
from typing import Any

import click

from pyutils.task.errors import InputError

EXISTING = click.Path(exists=True, path_type=Path)
NEW = click.Path(path_type=Path)
# EX_DATAERR of sysexits.h. Nextflow does not retry it.
BAD_INPUT = 65


class Worker(click.Command):
    """A command that logs to standard error and reports bad input without a traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        log_to_stderr()
        try:
            return super().invoke(ctx)
        except InputError as error:
            click.echo(error, err=True)
            sys.exit(BAD_INPUT)


def log_to_stderr() -> None:
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    logging.getLogger("pyutils").setLevel(logging.INFO)
