"""Parquet files that say what they are: a kind, a format version and the provenance of their content."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import TypeAdapter

from pyutils.tables.columns import fields_of, records_of
from pyutils.task.errors import InputError
from pyutils.task.files import written_whole

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 1
METADATA_KEY = b"histosignal"

Provenance = Mapping[str, Any]  # what is written into a file's stamp, as JSON
Record = TypeVar("Record")
Stamp = TypeVar("Stamp")


class Table(Generic[Record]):
    """One of the tables that histosignal writes. Its columns are the fields of `record`: see `columns.py`."""

    def __init__(self, name: str, record: type[Record]) -> None:
        self.name, self.record, self.fields = name, record, fields_of(record)
        self.schema = pa.schema([column for field in self.fields for column in field.columns])

    def stamped(self, provenance: Provenance) -> pa.Schema:
        return self.schema.with_metadata(stamp(self.name, provenance))

    def write(self, path: Path, columns: Any, provenance: Provenance | None = None) -> None:
        """Write a table, a data frame, a mapping of columns or a list of records. NaN is stored as null."""
        self.write_parts(path, [columns], provenance)

    def write_parts(self, path: Path, parts: Iterable[Any], provenance: Provenance | None = None) -> None:
        """The same for a table that comes in parts, of which only one is in memory at a time."""
        schema = self.stamped(provenance or {})
        with written_whole(path) as partial, pq.ParquetWriter(partial, schema, compression="zstd") as writer:
            for columns in parts:
                writer.write_table(self.table(columns))

    def table(self, columns: Any) -> pa.Table:
        """From whatever `write` takes."""
        if isinstance(columns, pa.Table):
            return columns.select(self.schema.names)
        if isinstance(columns, list | tuple):
            values = (column for field in self.fields for column in field.written(columns))
            columns = dict(zip(self.schema.names, values, strict=True))
        arrays = [pa.array(columns[column.name], column.type, from_pandas=True) for column in self.schema]
        return pa.table(arrays, schema=self.schema)

    def provenance(self, path: Path) -> dict[str, Any]:
        """What the file says of itself. Refuses another kind of file, or one from a newer release."""
        return checked_stamp(path.name, (pq.read_schema(path).metadata or {}).get(METADATA_KEY), self.name)

    def read(self, path: Path) -> pa.Table:
        """A column that the table has gained since the file was written is null."""
        self.provenance(path)
        with pq.ParquetFile(path) as file:
            table = file.read()
        for column in (column for column in self.schema if column.name not in table.column_names):
            table = table.append_column(column, pa.nulls(len(table), column.type))
        return table

    def records(self, table: pa.Table) -> list[Record]:
        return records_of(table, self.record)

    def rows(self, path: Path) -> list[Record]:
        return self.records(self.read(path))

    def frame(self, path: Path) -> "pd.DataFrame":
        return self.read(path).to_pandas()

    def stamp(self, path: Path, kind: type[Stamp]) -> Stamp:
        """What the file says of itself, as far as `kind` has fields for it."""
        return TypeAdapter(kind).validate_python(self.provenance(path))


def stamp(kind: str, provenance: Provenance) -> dict[bytes, str]:
    return {METADATA_KEY: json.dumps({**provenance, "kind": kind, "format_version": FORMAT_VERSION}, sort_keys=True)}


def stamp_of(path: Path) -> dict[str, Any]:
    """What a file of any kind says of itself."""
    return dict(json.loads((pq.read_schema(path).metadata or {}).get(METADATA_KEY, "{}")))


def checked_stamp(name: str, text: str | bytes | None, kind: str) -> dict[str, Any]:
    stamp: dict[str, Any] = json.loads(text or "{}")
    if stamp.get("kind") != kind:
        raise InputError(f"{name}: this is not a histosignal '{kind}' file. Check the path.")
    if stamp["format_version"] > FORMAT_VERSION:
        raise InputError(f"{name}: format version {stamp['format_version']} is from a newer histosignal. Upgrade.")
    return stamp


def as_lists(matrix: np.ndarray) -> pa.Array:
    """A matrix as one list per row, without a copy."""
    rows, width = matrix.shape
    return pa.ListArray.from_arrays(np.arange(rows + 1, dtype=np.int32) * width, np.ascontiguousarray(matrix).ravel())


def as_matrix(lists: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """The inverse of `as_lists`, for at least one row."""
    if isinstance(lists, pa.ChunkedArray):
        lists = lists.combine_chunks()
    return np.asarray(lists.flatten()).reshape(len(lists), -1)
