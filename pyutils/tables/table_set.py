"""The result tables of one analysis, which share a folder."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from pyutils.tables.parquet import Kind, Provenance
from pyutils.tables.results import write_with_tsv


class TableSet:
    def __init__(
        self, prefix: str, columns: Mapping[str, Mapping[str, pa.DataType]], *, parquet_only: Collection[str] = ()
    ) -> None:
        self.kinds = {name: Kind(prefix + name, pa.schema(own)) for name, own in columns.items()}
        self._parquet_only = parquet_only

    def write(self, tables: Mapping[str, Any], folder: Path, provenance: Provenance, *, tsv: bool = True) -> None:
        """Frames or lists of rows, by name. The others are written empty, so that no earlier run's is left."""
        for name, kind in self.kinds.items():
            write = write_with_tsv if tsv and name not in self._parquet_only else Kind.write
            write(kind, folder / f"{name}.parquet", tables.get(name, []), provenance)

    def frame(self, name: str, rows: list[dict[str, Any]]) -> pd.DataFrame:
        return pd.DataFrame(rows, columns=self.kinds[name].schema.names)

    def read(self, folder: Path, name: str) -> pd.DataFrame:
        return self.kinds[name].read(folder / f"{name}.parquet").to_pandas()

    def rows(self, folder: Path, name: str) -> list[dict[str, Any]]:
        return list(self.kinds[name].read(folder / f"{name}.parquet").to_pylist())

    def provenance(self, folder: Path) -> dict[str, Any]:
        name, kind = next(iter(self.kinds.items()))
        return kind.provenance(folder / f"{name}.parquet")
