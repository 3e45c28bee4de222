"""The conventions of the scripts in `bin/`."""

import atexit
import gc
import inspect
import logging
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

import click

from pyutils.task.batch import staged_files
from pyutils.task.errors import InputError, is_out_of_memory, is_out_of_space
from pyutils.task.image import check_image
from pyutils.task.records import Json

# conf/base.config retries the last of these, with more memory, and not the others.
BAD_INPUT, DISK_FULL, OUT_OF_MEMORY = 65, 74, 104
# Nextflow passes these as one folder, which holds the nth file in `<n>/`.
Staged = Annotated[Sequence[Path], staged_files]


def command(step: Callable[..., object]) -> click.Command:
    """An option for each of `step`'s arguments, and any text that it returns is printed.

    A record is given as a JSON file. `Annotated[kind, read]` is given as a path, which `read` turns into that kind.
    A `Path | None` is None if nothing is there, which is how Nextflow stages no file.
    """

    def run(**arguments: object) -> None:
        if isinstance(text := step(**arguments), str):
            click.echo(text)

    options = [_option(argument) for argument in inspect.signature(step).parameters.values()]
    return _Worker(step.__name__, params=options, callback=run, help=step.__doc__)


def _option(argument: inspect.Parameter) -> click.Parameter:
    hint, names = argument.annotation, [f"--{argument.name}"]
    is_optional = get_origin(hint) in (Union, UnionType) and NoneType in get_args(hint)
    hint = get_args(hint)[0] if is_optional else hint
    if get_origin(hint) is Annotated:
        kind = click.types.convert_type(lambda text: get_args(hint)[1](Path(text)))
    elif hint is Path and is_optional:
        kind = click.types.convert_type(lambda text: Path(text) if Path(text).exists() else None)
    elif hint is Path:
        kind = click.Path(path_type=Path)
    else:
        kind = hint if hint in (str, int, float, bool) else Json(hint)
    if argument.default is argument.empty:
        return click.Option(names, type=kind, required=not is_optional)
    return click.Option(names, type=kind, callback=lambda _, __, value: argument.default if value is None else value)


class _Worker(click.Command):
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
