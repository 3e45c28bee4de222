"""Workbooks and Parquet files as rows of text, so that they take the same path as delimited files."""

import datetime
import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from pyutils.readers.limits import MAX_BYTES, MAX_CELLS, MAX_WORKBOOK_BYTES, check_limit, check_shape
from pyutils.task.errors import InputError

WORKBOOKS, PARQUET = (".xlsx", ".xlsm", ".xlsb", ".ods", ".xls"), (".parquet", ".pq", ".parquet.gzip")
BLOCK_CELLS = 2_000_000
VALUE_BYTES = {"INT32": 4, "FLOAT": 4, "INT64": 8, "DOUBLE": 8, "INT96": 12}


def workbook_sheets(path: Path) -> dict[str, Iterator[list[str]]]:
    """The rows of each visible sheet, from its first, with formulas as their last values."""
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                unpacked = sum(member.file_size for member in archive.infolist())
            check_limit(path.name, unpacked, MAX_WORKBOOK_BYTES, "bytes when unpacked")
        with CalamineWorkbook.from_path(path) as book:
            names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
            sheets = {name: book.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in names}
    except (CalamineError, OSError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path.name}: it cannot be read as a workbook ({error}). Save it again with no password, or as CSV. "
            "If it is text, end its name with .txt."
        ) from None
    return {name: ([_text(cell) for cell in row] for row in rows) for name, rows in sheets.items()}


def _text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return cell.isoformat() if isinstance(cell, datetime.date) else str(cell)


@contextmanager
def open_parquet(path: Path) -> Iterator[pq.ParquetFile]:
    """A user's file, once it is known to unpack within the limits."""
    try:
        with pq.ParquetFile(path) as file:
            check_shape(path.name, rows=file.metadata.num_rows, columns=len(file.schema_arrow))
            _check_unpacked(path, file.metadata)
            yield file
    except (pa.ArrowException, OSError) as error:
        detail = str(error).replace(str(path), path.name)
        raise InputError(f"{path.name}: it cannot be read ({detail}). Save it again, with plain columns.") from None


def _check_unpacked(path: Path, metadata: pq.FileMetaData) -> None:
    """A value that repeats is stored once, so the stored size alone says too little."""
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    values, size, coded = 0, 0, set()
    for chunk in (group.column(at) for group in groups for at in range(group.num_columns)):
        values += chunk.num_values
        size += max(chunk.total_uncompressed_size, chunk.num_values * VALUE_BYTES.get(chunk.physical_type, 0))
        if chunk.physical_type == "BYTE_ARRAY" and chunk.has_dictionary_page:
            coded.add(chunk.path_in_schema)
    check_limit(path.name, values, MAX_CELLS, "cells")
    check_limit(path.name, size, MAX_BYTES, "bytes when unpacked")
    with pq.ParquetFile(path, metadata=metadata, read_dictionary=list(coded)) as file:
        for batch in file.iter_batches(columns=list(coded)) if coded else ():
            for texts in (column for column in batch.columns if pa.types.is_dictionary(column.type)):
                size += pc.sum(pc.binary_length(texts.dictionary).take(texts.indices), min_count=0).as_py()
            check_limit(path.name, size, MAX_BYTES, "bytes when unpacked")


def parquet_rows(path: Path) -> Iterator[list[str]]:
    """The header, then each row. The index that pandas stores last comes first."""
    with open_parquet(path) as file:
        schema = file.schema_arrow
        order = _index_first(schema)
        yield ["" if (name := schema.field(at).name).startswith("__index_level_") else name for at in order]
        for batch in file.iter_batches(max(1, BLOCK_CELLS // max(1, len(schema)))):
            for start in range(0, len(batch), 64):
                part = batch.slice(start, 64)
                columns = [part.column(at).cast(pa.string()).fill_null("").to_pylist() for at in order]
                yield from map(list, zip(*columns, strict=True))


def parquet_batches(path: Path, line: int, width: int, numeric: Collection[int]) -> Iterator[pa.RecordBatch]:
    """As `Sheet.batches`. The columns' names are line 1."""
    with pq.ParquetFile(path, buffer_size=1 << 14, pre_buffer=False) as file:
        order = _index_first(file.schema_arrow)
        if line != 2 or len(order) != width:
            raise pa.ArrowInvalid("the header is not the columns' names")
        schema = pa.schema({str(at): pa.float64() if at in numeric else pa.string() for at in range(width)})
        for batch in file.iter_batches(max(256, BLOCK_CELLS // 4 // width), use_threads=False):
            yield batch.select(order).rename_columns(schema.names).cast(schema)
    pa.default_memory_pool().release_unused()


def _index_first(schema: pa.Schema) -> list[int]:
    index, names = (schema.pandas_metadata or {}).get("index_columns", []), schema.names
    return sorted(range(len(names)), key=lambda at: names[at] not in index)
