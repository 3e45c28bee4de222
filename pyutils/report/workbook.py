"""One workbook of a paper's supplementary tables."""

import math
import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path

import pyarrow as pa
import xlsxwriter

from pyutils.display.section import Sheet
from pyutils.task.files import written_whole

# Excel's limits.
MOST_ROWS, LONGEST_CELL, LONGEST_NAME = 1_048_575, 32_767, 31
CUT = " … (cut short: Excel takes no more)"


def text_sheet(name: str, caption: str, headings: Sequence[str], lines: Iterable[Sequence[object]]) -> Sheet:
    columns = list(zip(*lines, strict=True)) or [()] * len(headings)
    return Sheet(name, caption, pa.table(list(map(list, columns)), names=list(headings)))


def write_workbook(path: Path, sheets: Iterable[Sheet]) -> None:
    """The first sheet lists the others. An empty table gets none."""
    numbered = [
        sheet._replace(name=re.sub(r"[\[\]:*?/\\']", " ", f"S{number} {sheet.name}")[:LONGEST_NAME].strip())
        for number, sheet in enumerate((sheet for sheet in sheets if len(sheet.table)), 1)
    ]
    contents = [
        (name, caption + f" These are its first {MOST_ROWS:,} rows." * (len(table) > MOST_ROWS), len(table))
        for name, caption, table in numbered
    ]
    with written_whole(path) as partial, xlsxwriter.Workbook(partial, {"constant_memory": True}) as workbook:
        # With the time of the run, the same results would not be the same file.
        workbook.set_properties({"created": datetime(2000, 1, 1)})
        for sheet in (text_sheet("Contents", "", ("Sheet", "Content", "Rows"), contents), *numbered):
            _write_sheet(workbook, sheet.name, sheet.table[:MOST_ROWS])


def _write_sheet(workbook: xlsxwriter.Workbook, name: str, table: pa.Table) -> None:
    sheet, bold = workbook.add_worksheet(name), workbook.add_format({"bold": True})
    wrapping = workbook.add_format({"text_wrap": True, "valign": "top"})
    sheet.freeze_panes(1, 0)
    for column, heading in enumerate(table.column_names):
        texts = [heading, *(value for value in table[column][:200].to_pylist() if isinstance(value, str))]
        sheet.set_column(column, column, min(max(10, *map(len, texts)) + 2, 60), wrapping)
        sheet.write_string(0, column, heading, bold)
    rows = (
        row for batch in table.to_batches(10_000) for row in zip(*(each.to_pylist() for each in batch), strict=True)
    )
    for row, values in enumerate(rows, 1):
        for column, value in enumerate(values):
            if isinstance(value, bool):
                sheet.write_boolean(row, column, value)
            elif isinstance(value, (int, float)) and math.isfinite(value):
                sheet.write_number(row, column, value)
            elif value is not None and value == value:
                # As a string, whatever it looks like: a formula, an address, a number or a date.
                text = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
                sheet.write_string(
                    row, column, text if len(text) <= LONGEST_CELL else text[: LONGEST_CELL - len(CUT)] + CUT
                )
