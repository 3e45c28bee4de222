"""A table of numbers with named rows and columns, before it is known which of the two are the genes."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, dropwhile, islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from pyutils.readers.barcodes import patient_of, site_of
from pyutils.readers.delimited import HEAD_ROWS, TOTAL, Sheet, SheetRow, column_key, open_sheet
from pyutils.readers.gene_names import ENSEMBL, ID_COLUMNS, SYMBOL_COLUMNS, GeneNames
from pyutils.readers.numbers import NUMBER, NumberReader, check_points, is_missing
from pyutils.readers.records import PATIENT_COLUMNS, SAMPLE_COLUMNS, TISSUE_COLUMNS
from pyutils.readers.text import UTF8
from pyutils.task.errors import examples

GENE_COLUMNS = (*ID_COLUMNS, *SYMBOL_COLUMNS, "geneid", "genes", "id_ref", "name")
# Columns that describe a gene or a sample, and hold no expression.
ANNOTATIONS = {*GENE_COLUMNS, *PATIENT_COLUMNS, *TISSUE_COLUMNS, "gene_type", "gene_biotype"}
ANNOTATIONS |= {"description", "chr", "start", "end", "strand", "length", "transcript_id(s)"}
# What R and pandas call a column of row numbers.
ROW_NUMBERS = ("", "x", "x_1", "_1", "index", "unnamed:_0")
# The counters' tallies of reads that belong to no gene, and the second header of Firehose's files.
NO_GENE = re.compile(r"N_(unmapped|multimapping|noFeature|ambiguous)|__[A-Za-z_]+|gene_id|Composite Element REF")

# The line of each row, its numbers, and the cells of the text columns by their positions.
Body = tuple[list[int], np.ndarray, dict[int, list[str]]]


@dataclass(frozen=True)
class Matrix:
    """The table as it stands."""

    name: str
    values: pd.DataFrame
    places: tuple[list[str], list[str]]  # of each row, and of each column
    described: dict[str, list[str]]  # the annotation columns
    second: list[str]  # of each column, its name in a second row of the header

    def column(self, names: tuple[str, ...]) -> list[str]:
        return next((self.described[name] for name in names if name in self.described), [])

    def genes(self, axis: int, naming: GeneNames) -> list[str]:
        if axis:
            return naming.name(list(self.values.columns), file=self.name, symbols=self.second)
        # A GCT file's Description holds symbols, or else prose.
        described = self.column(("description",))
        symbols = self.column(SYMBOL_COLUMNS) or (
            described if 2 * sum(" " in cell for cell in described) < len(described) else []
        )
        return naming.name(
            list(self.values.index), file=self.name, symbols=symbols, entrez=self.column(("entrez_gene_id",))
        )


def read_matrix_table(
    path: Path, warnings: list[str], *, patients: Collection[str] = (), encoding: str = UTF8
) -> Matrix:
    sheet = open_sheet(path, encoding=encoding)
    keys = [column_key(name) for name in sheet.header]
    head = list(islice(sheet.rows, HEAD_ROWS))
    head, second = _below_header(head)
    key = _label_column(sheet, head, patients)
    columns = [
        at for at, name in enumerate(keys) if at != key and name not in ANNOTATIONS and (at or name not in ROW_NUMBERS)
    ]
    if texts := {at for at in columns if is_text([row.cells[at] for row in head])}:
        columns = [at for at in columns if at not in texts]
        names = [sheet.header[at] for at in sorted(texts)]
        warnings.append(f"{path.name}: these columns hold text, and are passed over: {examples(names)}.")
    beside = {name: at for at, name in enumerate(keys) if name in ANNOTATIONS}
    lines, values, cells = read_body(sheet, head, key, columns, {key, *beside.values()})
    check_points(values, sheet.name)
    described = {name: cells[at] for name, at in beside.items()}
    # A sample's barcode says whether it is tumour, and its patient's does not.
    samples = next((described[name] for name in SAMPLE_COLUMNS if name in described), cells[key])
    labels = [
        sample if site_of(sample) and patient_of(sample) == patient_of(label) else label
        for sample, label in zip(samples, cells[key], strict=True)
    ]
    frame = pd.DataFrame(values, labels, [sheet.header[at] for at in columns], copy=False)
    places = [f"line {line}" for line in lines], [f"column {at + 1}" for at in columns]
    return Matrix(sheet.name, frame, places, described, second and [second[at] for at in columns])


def _below_header(head: list[SheetRow]) -> tuple[list[SheetRow], list[str]]:
    """The rows below a second header, which gives the genes' other names, and its cells."""
    label, *cells = head[0].cells if head else [""]
    named = column_key(label) in ("database_id", *GENE_COLUMNS) or any(map(ENSEMBL.fullmatch, cells))
    if not (named and is_text([cell for cell in cells if not cell[:1].isdigit() or NUMBER.fullmatch(cell)])):
        return head, []
    # pandas then puts the name of the index on a line of its own.
    return list(dropwhile(lambda row: sum(map(bool, row.cells)) < 2, head[1:])), head[0].cells


def _label_column(sheet: Sheet, head: list[SheetRow], patients: Collection[str]) -> int:
    """The column that names the rows. That is the first, unless it holds a sample's values or the rows' numbers."""
    if (named := sheet.column(*PATIENT_COLUMNS)) is not None:
        return named
    first, keys = [row.cells[0] for row in head], list(map(column_key, sheet.header))
    if keys[0] in GENE_COLUMNS or not all(NUMBER.fullmatch(cell) or is_missing(cell) for cell in first):
        return 0
    if genes := [at for at, name in enumerate(keys) if name in GENE_COLUMNS and name != "name"]:
        return genes[0]
    if any(cell in patients for cell in first):
        return 0
    return next((at for at in range(len(keys)) if is_text([row.cells[at] for row in head])), 0)


def read_body(sheet: Sheet, head: list[SheetRow], key: int, numeric: list[int], texts: Collection[int]) -> Body:
    """`head` has the rows that were taken from the sheet already. Column `key`, among the `texts`, names the rows."""
    return _in_batches(sheet, head, key, numeric, texts) or _row_by_row(sheet, head, key, numeric, texts)


def _in_batches(
    sheet: Sheet, head: list[SheetRow], key: int, numeric: list[int], texts: Collection[int]
) -> Body | None:
    """With Arrow, whose numbers never pass through Python's strings. None if anything needs a closer look."""
    start = next((row.line for row in head if _is_data(row.cells[key])), None)
    if not (sheet.batches and numeric and start):
        return None
    # Unlike a list of blocks, this grows without ever holding its content twice.
    values, lines = bytearray(), []
    cells: dict[int, list[str]] = {at: [] for at in texts}
    with suppress(pa.ArrowException, OSError):
        for batch in sheet.batches(start, len(sheet.header), set(numeric)):
            block = batch.select(numeric).to_tensor(null_to_nan=True).to_numpy()
            text = {at: [(cell or "").strip() for cell in batch.column(at).to_pylist()] for at in texts}
            blank = np.isnan(block).all(axis=1) & np.array([not any(row) for row in zip(*text.values(), strict=True)])
            if np.isinf(block).any() or any(label.startswith(("#", '"')) for label in text[key]):
                return None
            kept = np.flatnonzero(~blank & np.array([_is_data(label) for label in text[key]]))
            values += block[kept].data.cast("B") if len(kept) else b""
            lines += (start + kept).tolist()
            start += len(batch)
            for at in texts:
                cells[at] += [text[at][row] for row in kept]
        return lines, np.frombuffer(values).reshape(len(lines), len(numeric)), cells
    return None


def _row_by_row(sheet: Sheet, head: list[SheetRow], key: int, numeric: list[int], texts: Collection[int]) -> Body:
    numbers, names = NumberReader(sheet.name), [sheet.header[at] for at in numeric]
    values, lines = bytearray(), []
    cells: dict[int, list[str]] = {at: [] for at in texts}
    for row in chain(head, sheet.rows):
        if _is_data(row.cells[key]):
            lines.append(row.line)
            values += numbers.read([row.cells[at] for at in numeric], line=row.line, columns=names).tobytes()
            for at in texts:
                cells[at].append(row.cells[at])
    numbers.finish()
    return lines, np.frombuffer(values).reshape(len(lines), len(numeric)), cells


def _is_data(label: str) -> bool:
    return not (NO_GENE.fullmatch(label) or TOTAL.fullmatch(label))


def is_text(cells: Sequence[str]) -> bool:
    """Several words and no number. One stray word is a mistake, and is refused."""
    return (
        not any(re.match(r"[-+−]?[.,]?\d", cell) for cell in cells) and sum(not is_missing(cell) for cell in cells) > 2
    )
