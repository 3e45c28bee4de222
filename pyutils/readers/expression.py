"""An expression matrix, with samples as rows or as columns."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from pyutils.readers.barcodes import patient_of
from pyutils.readers.gene_names import GeneNames
from pyutils.readers.matrix import Matrix, read_matrix_table
from pyutils.readers.records import TISSUE_COLUMNS, is_normal
from pyutils.readers.sample_names import restored
from pyutils.readers.text import UTF8
from pyutils.task.errors import InputError, examples

ENTREZ_SUFFIX = re.compile(r"[_|]\d+$")


@dataclass(frozen=True)
class Samples:
    expression: pd.DataFrame  # (samples, genes), as the file has them
    normal: list[str]  # those that are left out, because the table calls them normal tissue
    depth: dict[str, float] = field(default_factory=dict)  # counted reads, where each sample has a file


def read_expression(
    path: Path,
    *,
    patients: Collection[str],
    naming: GeneNames | None = None,
    repeats: bool = False,
    encoding: str = UTF8,
) -> Samples:
    """The axis that holds `patients` is the samples. With `repeats`, several samples may have one id."""
    naming = naming or GeneNames()
    matrix = read_matrix_table(path, naming.warnings, patients=patients, encoding=encoding)
    rows, columns = (restored(axis, patients, repeats=repeats) for axis in matrix.values.axes)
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
    axis = int(in_rows < in_columns)
    samples = columns if axis else rows
    if renamed := [f"{old} as {new}" for old, new in zip(matrix.values.axes[axis], samples, strict=True) if old != new]:
        naming.warnings.append(
            f"{path.name}: another program renamed samples. They are read back: {examples(renamed)}."
        )
    return _by_sample(replace(matrix, values=matrix.values.set_axis(samples, axis=axis)), axis, naming, repeats=repeats)


def read_external_expression(
    path: Path, *, genes: Collection[str], naming: GeneNames | None = None, encoding: str = UTF8
) -> Samples:
    """The same for other patients. The axis that holds more of the upper-case `genes` is the genes."""
    naming = naming or GeneNames()
    matrix = read_matrix_table(path, naming.warnings, encoding=encoding)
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


def _by_sample(matrix: Matrix, axis: int, naming: GeneNames, *, repeats: bool = False) -> Samples:
    """`axis` is that of the samples."""
    frame, places = matrix.values.T if axis else matrix.values, np.array(matrix.places[axis])
    frame = frame.set_axis(matrix.genes(1 - axis, naming), axis=1)
    normal = np.zeros(len(frame), bool)
    for name in () if axis else set(TISSUE_COLUMNS) & set(matrix.described):
        normal |= [is_normal(cell) for cell in matrix.described[name]]
    tumour = frame[~normal] if normal.any() else frame
    _check_samples(matrix.name, list(zip(tumour.index, places[~normal], strict=True)), repeats=repeats)
    return Samples(tumour, list(frame.index[normal]))


def _check_samples(file: str, samples: list[tuple[str, str]], *, repeats: bool) -> None:
    """Each sample, given with its place in the file, has an id of its own."""
    counts = Counter(name for name, _ in samples)
    if "" in counts:
        raise InputError(f"{file}, {dict(samples)['']}: this sample has no id. Add one, or remove the sample.")
    if repeated := [name for name, count in counts.items() if count > 1 and not repeats]:
        places = examples([place for name, place in samples if name == repeated[0]])
        others = f" So are {examples(repeated[1:])}." if repeated[1:] else ""
        raise InputError(
            f"{file}, {places}: '{repeated[0]}' is a duplicate id.{others} Keep one of each, "
            "or for --expression set --repeated_samples to mean or first."
        )
