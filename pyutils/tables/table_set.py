"""The result tables of one analysis, which share a folder."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self, get_args, get_origin, get_type_hints

import pandas as pd

from pyutils.tables.parquet import Provenance, Table
from pyutils.tables.results import write_with_tsv


@dataclass
class Tables:
    """Each field is a table: `Sequence[Record]`, or `Annotated[pd.DataFrame, Record]` for one with very many rows."""

    prefix: ClassVar[str] = ""  # of the kinds in the files' stamps
    parquet_only: ClassVar[Collection[str]] = ()

    @classmethod
    @cache
    def kinds(cls) -> dict[str, Table[Any]]:
        hints = get_type_hints(cls, include_extras=True)
        return {field.name: Table(cls.prefix + field.name, get_args(hints[field.name])[-1]) for field in fields(cls)}

    @classmethod
    def read(cls, folder: Path, *names: str) -> Self:
        """Those tables, or all. One that has no file is empty."""
        hints, tables = get_type_hints(cls, include_extras=True), cls()
        for name in names or cls.kinds():
            kind, path = cls.kinds()[name], folder / f"{name}.parquet"
            table = kind.read(path) if path.exists() else kind.schema.empty_table()
            setattr(tables, name, table.to_pandas() if get_origin(hints[name]) is Annotated else kind.records(table))
        return tables

    @classmethod
    def joined(cls, parts: "Collection[Tables]") -> Self:
        """The rows of all `parts` together."""
        tables = cls()
        for name in cls.kinds():
            if filled := [rows for part in parts if len(rows := getattr(part, name, ()))]:
                is_frame = isinstance(filled[0], pd.DataFrame)
                rows = pd.concat(filled, ignore_index=True) if is_frame else [row for rows in filled for row in rows]
                setattr(tables, name, rows)
        return tables

    def by(self, column: str) -> defaultdict[str, Self]:
        """The rows for each value of that column, in the tables that have it."""
        parts: defaultdict[str, Self] = defaultdict(type(self))
        for name in (name for name, kind in self.kinds().items() if column in kind.schema.names):
            if isinstance(rows := getattr(self, name), pd.DataFrame):
                groups = dict(list(rows.groupby(column))) if len(rows) else {}
            else:
                groups = defaultdict(list)
                for row in rows:
                    groups[getattr(row, column)].append(row)
            for value, group in groups.items():
                setattr(parts[value], name, group)
        return parts

    def write(self, folder: Path, provenance: Provenance, *, tsv: bool = True) -> None:
        """Empty tables are written too, so that no earlier run's is left."""
        for name, kind in self.kinds().items():
            write = write_with_tsv if tsv and name not in self.parquet_only else Table.write
            write(kind, folder / f"{name}.parquet", rows if len(rows := getattr(self, name)) else [], provenance)
