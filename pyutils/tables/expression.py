"""An expression matrix, with samples as rows or as columns."""

import re
from collections import Counter
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

from pyutils.tables.barcodes import patient_of
from pyutils.tables.delimited import Row, Sheet, column_key, open_sheet
from pyutils.tables.numbers import NumberReader
from pyutils.tables.records import PATIENT_COLUMNS
from pyutils.task.errors import InputError, examples

ENTREZ_SUFFIX = re.compile(r"[_|]\d+$")
# Columns that describe a gene, beside the first one that names it.
ANNOTATIONS = {"entrez_gene_id", "hugo_symbol", "gene_name", "gene_symbol", "gene_id", "gene_type", "description"}


def read_expression(path: Path, *, patients: Collection[str]) -> pd.DataFrame:
    """A `(samples, genes)` frame labelled as in the file. The axis that holds `patients` is the samples."""
    sheet, matrix, places = _read_matrix(path)
    in_rows, in_columns = (len({patient_of(name) for name in axis} & set(patients)) for axis in matrix.axes)
    if in_rows == in_columns == 0:
        raise InputError(
            f"{sheet.name} and the samplesheet share no patient. Its rows are {examples(matrix.index)} and its "
            f"columns {examples(matrix.columns)}; the samplesheet has {examples(sorted(patients))}. "
            "Use the same ids in both."
        )
    if in_rows == in_columns:
        raise InputError(
            f"{sheet.name}: both the rows and the columns are named like patients. Name the genes by their symbols."
        )
    _check_samples(sheet, places[in_rows < in_columns])
    return matrix.T if in_rows < in_columns else matrix


def read_external_expression(path: Path, *, genes: Collection[str]) -> pd.DataFrame:
    """The same for other patients. The axis that holds more of the upper-case `genes` is the genes."""
    sheet, matrix, places = _read_matrix(path)
    in_rows, in_columns = (sum(ENTREZ_SUFFIX.sub("", name).upper() in genes for name in axis) for axis in matrix.axes)
    if in_rows == in_columns:
        raise InputError(
            f"{sheet.name}: neither its rows ({examples(matrix.index)}) nor its columns ({examples(matrix.columns)}) "
            f"are clearly the genes of --expression ({examples(sorted(genes))}). Use the same gene names in both."
        )
    _check_samples(sheet, places[in_rows > in_columns])
    return matrix.T if in_rows > in_columns else matrix


def _read_matrix(path: Path) -> tuple[Sheet, pd.DataFrame, list[list[tuple[str, str]]]]:
    """The table as it stands, and the name and place of each row and of each column."""
    sheet = open_sheet(path)
    key = sheet.column(*PATIENT_COLUMNS) or 0
    columns = [at for at, name in enumerate(sheet.header) if at != key and column_key(name) not in ANNOTATIONS]
    names = [sheet.header[at] for at in columns]
    numbers = NumberReader(sheet.name)
    labels, values = [], []
    for row in sheet.rows:
        labels.append(Row(row.line, [row.cells[key]]))
        values.append(numbers.read([row.cells[at] for at in columns], line=row.line, columns=names))
    numbers.finish()
    matrix = pd.DataFrame(np.array(values).reshape(len(labels), len(names)), [row.cells[0] for row in labels], names)
    rows = [(row.cells[0], f"line {row.line}") for row in labels]
    return sheet, matrix, [rows, [(name, f"column {at + 1}") for name, at in zip(names, columns, strict=True)]]


def _check_samples(sheet: Sheet, samples: list[tuple[str, str]]) -> None:
    """Each sample, given with its place in the file, has an id of its own."""
    counts = Counter(name for name, _ in samples)
    if "" in counts:
        raise InputError(f"{sheet.name}, {dict(samples)['']}: this sample has no id. Add one, or remove the sample.")
    if repeated := [name for name, count in counts.items() if count > 1]:
        places = examples([place for name, place in samples if name == repeated[0]])
        others = f" So are {examples(repeated[1:])}." if repeated[1:] else ""
        raise InputError(f"{sheet.name}, {places}: '{repeated[0]}' is a duplicate id.{others} Keep one of each.")
