"""Typed records as JSON, which is how the plan reaches the workflow and its tasks."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar

import click
from pydantic import TypeAdapter

from pyutils.task.files import write_text

Record = TypeVar("Record")


def read_record(kind: type[Record], path: Path) -> Record:
    return TypeAdapter(kind).validate_json(path.read_bytes())


def write_record(path: Path, record: object) -> None:
    write_text(path, TypeAdapter(type(record)).dump_json(record).decode())


def record_of(kind: type[Record], records: Iterable[object]) -> Record | None:
    """The one of that kind, if there is one."""
    return next((record for record in records if isinstance(record, kind)), None)


class Json(click.ParamType):
    """An option that names a JSON file, and whose value is the record in it."""

    name = "json"

    def __init__(self, kind: type[Any]) -> None:
        self.kind = kind

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return read_record(self.kind, Path(value))
