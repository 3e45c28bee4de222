"""The one reader for tables, as people save them. Every cell stays text until a caller asks for a number."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.csv

from pyutils.readers.barcodes import patient_of
from pyutils.readers.binary import PARQUET, WORKBOOKS, parquet_batches, parquet_rows, workbook_sheets
from pyutils.readers.limits import MAX_COLUMNS, check_limit, check_shape, check_size
from pyutils.readers.text import DELIMITERS, LINE, UTF8, read_text
from pyutils.task.errors import InputError, examples

# The header is looked for among this many leading rows.
HEAD_ROWS = 40
# One comment of a MAF file can list every sample.
csv.field_size_limit(10_000_000)
# A spreadsheet's row of sums has this in place of an id.
TOTAL = re.compile(r"(?i)(grand )?totals?:?")
ID_COLUMN = re.compile(r"|(\w+_)?(id|barcode|symbol|name)|patient|sample|slide|spot|gene\w*")
# Arrow is given this many characters at a time.
BATCH_CHARACTERS = 1 << 24

# From a first line, a width and the columns that hold numbers, to the rows from that line on.
Batches = Callable[[int, int, Collection[int]], Iterator[pa.RecordBatch]]


class NoRowsError(InputError):
    """The table has a header and nothing below it."""


class SheetRow(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, at: int | None) -> str:
        """Empty in a column that the table lacks."""
        return "" if at is None else self.cells[at]


@dataclass(frozen=True)
class Sheet:
    """A table being read. `rows` runs once, skips blank rows, and gives each the header's width."""

    name: str
    header: list[str]
    rows: Iterator[SheetRow]
    above: Sequence[SheetRow] = ()  # the titles and comments above the header
    # A faster way to the same rows, with a row for every line. It raises `ArrowException` at anything irregular.
    batches: Batches | None = None

    def column(self, *names: str) -> int | None:
        """The position of the first of `names` that the header has, in any letter case or spacing."""
        keys = [column_key(cell) for cell in self.header]
        for name in names:
            if keys.count(name) > 1:
                raise InputError(f"{self.name}: the header has '{name}' more than once. Remove or rename one of them.")
            if name in keys:
                return keys.index(name)
        return None

    def required(self, *columns: str | Sequence[str], problem: str) -> list[int]:
        """The position of each, which may have several names. `problem` is raised if one is absent."""
        positions = [self.column(names) if isinstance(names, str) else self.column(*names) for names in columns]
        if None in positions:
            raise InputError(problem)
        return [at for at in positions if at is not None]


def column_key(cell: str) -> str:
    return re.sub(r"[\s_.-]+", "_", cell.strip("# ").casefold())


def read_lines(path: Path, *, encoding: str = UTF8) -> list[str]:
    return LINE.findall(read_text(path, encoding=encoding))


def open_sheet(path: Path, *, keys: Sequence[str] = (), patients: Collection[str] = (), encoding: str = UTF8) -> Sheet:
    """Find the delimiter and the header, passing over titles and `#` lines above it.

    The header is the first row that has one of the column names in `keys`; without keys, the first full row.
    `patients` tell a workbook's table from its other sheets. A table with a column for each of them is turned.
    """
    rows, batches = _rows(path, keys, patients, encoding)
    head = list(islice(rows, HEAD_ROWS))
    if not head:
        raise InputError(f"{path.name}: the file is empty. Give a table with a header row.")
    top = _full_header(head)
    labels, names = [row.cells[0] for row in head], head[top].cells[1:]
    if _named(names, patients) > 1 and not _named(labels, patients) and not _has_key(names, keys):
        return _turned(path.name, keys[0], head[top].cells, chain(head[top + 1 :], rows))
    start = _keyed_header(path.name, head, keys) if keys else top
    header, body = head[start].cells, head[start + 1 :]
    if not body:
        raise NoRowsError(f"{path.name}: there are no rows below the header on line {head[start].line}. Add them.")
    # R's write.table leaves out the cell above the row names.
    if not keys and all(len(row.cells) == len(header) + 1 for row in body) and any(row.cells[-1] for row in body):
        header = ["", *header]
    while len(header) > 1 and not header[-1]:
        header = header[:-1]
    margin = 0
    while not any(cell for cells in (header, *(row.cells for row in body)) for cell in cells[margin : margin + 1]):
        margin += 1
    aligned = _aligned(path.name, chain(body, rows), header, margin, pad=bool(keys))
    return Sheet(path.name, header[margin:], aligned, head[:start], None if margin else batches)


def _has_key(cells: Iterable[str], keys: Sequence[str]) -> bool:
    return any(column_key(cell) in keys for cell in cells)


def _named(cells: Iterable[str], patients: Collection[str]) -> int:
    return len(set(map(patient_of, cells)).intersection(patients)) if patients else 0


def _turned(name: str, key: str, header: list[str], rows: Iterable[SheetRow]) -> Sheet:
    """A column's number becomes its line."""
    names, *columns = zip(header, *(row.cells for row in _aligned(name, rows, header, 0, pad=True)), strict=True)
    turned = (SheetRow(line, list(cells)) for line, cells in enumerate(columns, 2) if any(cells))
    return Sheet(f"{name} (turned)", [key, *names[1:]], turned)


def _rows(
    path: Path, keys: Sequence[str], patients: Collection[str], encoding: str
) -> tuple[Iterator[SheetRow], Batches | None]:
    check_size(path)
    if path.name.lower().endswith(PARQUET):
        return _numbered(parquet_rows(path)), partial(parquet_batches, path)
    if path.suffix.lower() in WORKBOOKS:
        sheets = {name: list(_numbered(rows)) for name, rows in workbook_sheets(path).items()}
        return _only_table(path.name, sheets, keys, patients), None
    text = read_text(path, encoding=encoding)
    if text.startswith(("!Series_", '"!Series_')):
        # GEO describes a series in lines that start with '!', often more than a header is looked for in.
        text = re.sub(r'(?m)^"?!.*', "", text)
    head = list(islice((line[0] for line in LINE.finditer(text) if line[0].strip()), HEAD_ROWS))
    check_limit(
        path.name, max((line.count(mark) for line in head for mark in DELIMITERS), default=0), MAX_COLUMNS, "columns"
    )
    (regular, width), delimiter = max(
        ((_regularity(head, mark), mark) for mark in DELIMITERS), key=lambda pair: pair[0]
    )
    # R separates with spaces unless it is told otherwise.
    if 2 * regular < len(head):
        spaced, spaced_width = _regularity([" ".join(line.split()) for line in head], " ")
        if spaced >= max(len(head) - 1, 2):
            width, delimiter = spaced_width, " "
    check_shape(path.name, rows=text.count("\n") or text.count("\r"), columns=width)
    lines = (line[0] for line in LINE.finditer(text))
    return split_rows(path.name, lines, delimiter), partial(_text_batches, text, delimiter)


def _text_batches(
    text: str, delimiter: str, line: int, width: int, numeric: Collection[int]
) -> Iterator[pa.RecordBatch]:
    types = {str(at): pa.float64() if at in numeric else pa.string() for at in range(width)}
    options = {
        "read_options": pyarrow.csv.ReadOptions(column_names=list(types), use_threads=False, block_size=1 << 30),
        "parse_options": pyarrow.csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False),
        "convert_options": pyarrow.csv.ConvertOptions(
            column_types=types, null_values=["", "NA", "N/A", "#N/A", "null"]
        ),
    }
    start = next(islice(LINE.finditer(text), line - 1, None)).start()
    while start < len(text):
        end = last.end() if (last := LINE.match(text, start + BATCH_CHARACTERS)) else len(text)
        lines = text[start:end].encode()
        table = pyarrow.csv.read_csv(pa.py_buffer(lines), **options)
        if b'"' in lines and len(table) != len(lines.splitlines()):
            raise pa.ArrowInvalid("a quoted cell spans several lines")
        yield from table.to_batches()
        start = end


def _numbered(rows: Iterable[list[str]]) -> Iterator[SheetRow]:
    return (SheetRow(line, cells) for line, raw in enumerate(rows, 1) if any(cells := [cell.strip() for cell in raw]))


def _only_table(
    name: str, sheets: dict[str, list[SheetRow]], keys: Sequence[str], patients: Collection[str]
) -> Iterator[SheetRow]:
    """A sheet of notes is passed over: it has one column, names no patient, or has none of the `keys` on top."""
    tables = {title: rows for title, rows in sheets.items() if any(len(row.cells) > 1 for row in rows[:1])}
    signs: list[Callable[[list[SheetRow]], bool]] = [
        lambda rows: any(_named(row.cells, patients) for row in rows),
        lambda rows: any(_has_key(row.cells, keys) for row in rows[:HEAD_ROWS]),
        lambda rows: _has_key(rows[_full_header(rows[:HEAD_ROWS])].cells, keys),
    ]
    titles = list(tables)
    for sign in signs:
        titles = [title for title in titles if sign(tables[title])] or titles
    if len(titles) > 1:
        raise InputError(f"{name}: several sheets could be the table ({examples(titles)}). Hide or delete the others.")
    return iter(tables[titles[0]] if titles else next(iter(sheets.values()), []))


def split_rows(name: str, lines: Iterable[str], delimiter: str) -> Iterator[SheetRow]:
    """The rows that are not blank, with their cells trimmed."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for raw in reader:
            if reader.line_num > line and sum(cell.count(delimiter) for cell in raw) >= len(raw):
                raise csv.Error("a quoted cell swallows the rows below it")
            check_limit(f"{name}, line {line}", len(raw) - 1, MAX_COLUMNS, "columns")
            cells = [cell.strip() for cell in raw]
            if any(cells):
                yield SheetRow(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{name}, line {line}: {error}. Look for a quotation mark that is not closed.") from None


def _regularity(lines: list[str], delimiter: str) -> tuple[int, int]:
    """How many leading lines split into the same number of cells, and that number."""
    sample = [line for line in lines if delimiter in line]
    widths = Counter(re.sub(r'"[^"]*"', "", line).count(delimiter) for line in sample)
    return max(((count, width) for width, count in widths.items() if width), default=(0, 0))


def _keyed_header(name: str, head: list[SheetRow], keys: Sequence[str]) -> int:
    # A row that starts with '#' is the header only if no other row is: cBioPortal's comment rows name columns too.
    for start, row in sorted(enumerate(head), key=lambda pair: pair[1].cells[0].startswith("#")):
        if _has_key(row.cells, keys):
            return start
    header = examples(head[_full_header(head)].cells, 6)
    raise InputError(f"{name}: there is no '{keys[0]}' column; the header has {header}. Add or rename that column.")


def _full_header(head: list[SheetRow]) -> int:
    filled = [0 if row.cells[0].startswith("#") else sum(map(bool, row.cells)) for row in head]
    return next(start for start, count in enumerate(filled) if count >= min(max(filled), max(2, max(filled) * 0.6)))


def _aligned(name: str, rows: Iterable[SheetRow], header: list[str], margin: int, *, pad: bool) -> Iterator[SheetRow]:
    width, has_ids = len(header), ID_COLUMN.fullmatch(column_key(header[margin]))
    for row in rows:
        is_note = row.cells[0].startswith(("#", "```")) and not any(row.cells[1:])
        is_total = has_ids and TOTAL.fullmatch("".join(row.cells[margin : margin + 1]))
        if is_note or is_total or row.cells[:width] == header:
            continue
        if any(row.cells[width:]) or any(row.cells[:margin]) or (len(row.cells) < width and not pad):
            raise InputError(
                f"{name}, line {row.line}: this row has {len(row.cells)} cells and the header {width}. "
                "Look for a stray separator, a note among the rows, or a file that was cut short."
            )
        yield SheetRow(row.line, (row.cells + [""] * (width - len(row.cells)))[margin:width])
