"""An expression matrix, with samples as rows or as columns."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd

from pyutils.tables.barcodes import patient_of, site_of
from pyutils.tables.delimited import HEAD_ROWS, column_key, open_sheet
from pyutils.tables.gene_names import ID_COLUMNS, SYMBOL_COLUMNS, GeneNames
from pyutils.tables.numbers import NumberReader, is_missing
from pyutils.tables.records import PATIENT_COLUMNS, SAMPLE_COLUMNS, TISSUE_COLUMNS, is_normal
from pyutils.task.errors import InputError, examples

ENTREZ_SUFFIX = re.compile(r"[_|]\d+$")
# Columns that describe a gene or a sample, and hold no expression.
ANNOTATIONS = {*ID_COLUMNS, *SYMBOL_COLUMNS, *PATIENT_COLUMNS, *TISSUE_COLUMNS, "gene_type", "gene_biotype"}
ANNOTATIONS |= {"description", "chr", "start", "end", "strand", "length", "transcript_id(s)"}
# The counters' tallies of reads that belong to no gene, and the second header of Firehose's files.
NO_GENE = re.compile(r"N_(unmapped|multimapping|noFeature|ambiguous)|__[a-z_]+|gene_id|Composite Element REF")


@dataclass(frozen=True)
class Matrix:
    """The table as it stands."""

    name: str
    values: pd.DataFrame
    places: tuple[list[str], list[str]]  # of each row, and of each column
    described: dict[str, list[str]]  # the annotation columns

    def column(self, names: tuple[str, ...]) -> list[str]:
        return next((self.described[name] for name in names if name in self.described), [])

    def genes(self, axis: int, naming: GeneNames) -> list[str]:
        if axis:
            return naming.name(list(self.values.columns), file=self.name)
        beside = {"symbols": self.column(SYMBOL_COLUMNS), "entrez": self.column(("entrez_gene_id",))}
        return naming.name(list(self.values.index), file=self.name, **beside)


def read_expression(path: Path, *, patients: Collection[str], naming: GeneNames | None = None) -> pd.DataFrame:
    """A `(samples, genes)` frame. The axis that holds `patients` is the samples.

    Samples that a column of the table calls normal tissue are only listed, in its `attrs["normal"]`.
    """
    naming = naming or GeneNames()
    matrix = _read_matrix(path, naming.warnings)
    rows, columns = matrix.values.axes
    in_rows, in_columns = (len({patient_of(name) for name in axis} & set(patients)) for axis in (rows, columns))
    if in_rows == in_columns == 0:
        raise InputError(
            f"{path.name} and the samplesheet share no patient. Its rows are {examples(rows)} and its "
            f"columns {examples(columns)}; the samplesheet has {examples(sorted(patients))}. Use the same ids in both."
        )
    if in_rows == in_columns:
        raise InputError(
            f"{path.name}: both the rows and the columns are named like patients. Name the genes by their symbols."
        )
    return _by_sample(matrix, int(in_rows < in_columns), naming)


def read_external_expression(path: Path, *, genes: Collection[str], naming: GeneNames | None = None) -> pd.DataFrame:
    """The same for other patients. The axis that holds more of the upper-case `genes` is the genes."""
    naming = naming or GeneNames()
    matrix = _read_matrix(path, naming.warnings)
    in_rows, in_columns = (
        sum(ENTREZ_SUFFIX.sub("", name).upper() in genes for name in matrix.genes(axis, GeneNames(naming.mapping)))
        for axis in (0, 1)
    )
    if in_rows == in_columns:
        rows, columns = map(examples, matrix.values.axes)
        raise InputError(
            f"{path.name}: neither its rows ({rows}) nor its columns ({columns}) are clearly the genes of "
            f"--expression ({examples(sorted(genes))}). Use the same gene names in both."
        )
    return _by_sample(matrix, int(in_rows > in_columns), naming)


def _read_matrix(path: Path, warnings: list[str]) -> Matrix:
    sheet = open_sheet(path)
    key = sheet.column(*PATIENT_COLUMNS) or 0
    keys = [column_key(name) for name in sheet.header]
    head = list(islice(sheet.rows, HEAD_ROWS))
    columns = [at for at, name in enumerate(keys) if at != key and name not in ANNOTATIONS]
    if texts := {at for at in columns if _is_text([row.cells[at] for row in head])}:
        columns = [at for at in columns if at not in texts]
        names = [sheet.header[at] for at in sorted(texts)]
        warnings.append(f"{path.name}: these columns hold text, and are passed over: {examples(names)}.")
    names = [sheet.header[at] for at in columns]
    beside = {name: at for at, name in enumerate(keys) if name in ANNOTATIONS}
    described: dict[str, list[str]] = {name: [] for name in beside}
    numbers = NumberReader(sheet.name)
    labels, lines, values = [], [], []
    for row in chain(head, sheet.rows):
        if not NO_GENE.fullmatch(row.cells[key]):
            labels.append(row.cells[key])
            lines.append(f"line {row.line}")
            values.append(numbers.read([row.cells[at] for at in columns], line=row.line, columns=names))
            for name, at in beside.items():
                described[name].append(row.cells[at])
    numbers.finish()
    # A sample's barcode says whether it is tumour, and its patient's does not.
    samples = next((described[name] for name in SAMPLE_COLUMNS if name in described), labels)
    labels = [
        own if site_of(own) and patient_of(own) == patient_of(label) else label
        for own, label in zip(samples, labels, strict=True)
    ]
    frame = pd.DataFrame(np.array(values).reshape(len(labels), len(names)), labels, names, copy=False)
    return Matrix(sheet.name, frame, (lines, [f"column {at + 1}" for at in columns]), described)


def _is_text(cells: list[str]) -> bool:
    """Several words and no number. One stray word is a mistake, and is refused."""
    return (
        not any(re.match(r"[-+−]?[.,]?\d", cell) for cell in cells) and sum(not is_missing(cell) for cell in cells) > 2
    )


def _by_sample(matrix: Matrix, axis: int, naming: GeneNames) -> pd.DataFrame:
    """`axis` is that of the samples."""
    frame, places = matrix.values.T if axis else matrix.values, np.array(matrix.places[axis])
    frame = frame.set_axis(matrix.genes(1 - axis, naming), axis=1)
    normal = np.zeros(len(frame), bool)
    for name in () if axis else set(TISSUE_COLUMNS) & set(matrix.described):
        normal |= [is_normal(cell) for cell in matrix.described[name]]
    tumour = frame[~normal] if normal.any() else frame
    _check_samples(matrix.name, list(zip(tumour.index, places[~normal], strict=True)))
    tumour.attrs["normal"] = list(frame.index[normal])
    return tumour


def _check_samples(file: str, samples: list[tuple[str, str]]) -> None:
    """Each sample, given with its place in the file, has an id of its own."""
    counts = Counter(name for name, _ in samples)
    if "" in counts:
        raise InputError(f"{file}, {dict(samples)['']}: this sample has no id. Add one, or remove the sample.")
    if repeated := [name for name, count in counts.items() if count > 1]:
        places = examples([place for name, place in samples if name == repeated[0]])
        others = f" So are {examples(repeated[1:])}." if repeated[1:] else ""
        raise InputError(f"{file}, {places}: '{repeated[0]}' is a duplicate id.{others} Keep one of each.")
