"""How large a table may be. The whole of TCGA's expression, as one file, is within all of these."""

from pathlib import Path

from pyutils.task.errors import InputError

MAX_BYTES = 3_000_000_000
MAX_ROWS, MAX_COLUMNS, MAX_CELLS = 2_000_000, 500_000, 500_000_000
# A workbook is read whole, at several times the size of its XML.
MAX_WORKBOOK_BYTES = 1_000_000_000
MAX_LINE_BYTES = 50_000_000
MAX_SLIDES = 200_000
# Of one slide's features.
MAX_TILES, MAX_FEATURE_VALUES = 2_000_000, 1_000_000_000


def check_limit(name: str, count: int, limit: int, unit: str) -> None:
    if count > limit:
        raise InputError(f"{name}: it has over {limit:,} {unit}, which is the limit. Keep only what this cohort needs.")


def check_size(path: Path) -> None:
    check_limit(path.name, path.stat().st_size, MAX_BYTES, "bytes")


def check_shape(name: str, *, rows: int, columns: int) -> None:
    check_limit(name, rows, MAX_ROWS, "rows")
    check_limit(name, columns, MAX_COLUMNS, "columns")
    check_limit(name, rows * columns, MAX_CELLS, "cells")
