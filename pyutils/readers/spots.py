"""Spatial RNA: a table of spots, or an h5ad file as Visium and HEST give it."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from pyutils.readers.delimited import HEAD_ROWS, column_key, open_sheet
from pyutils.readers.gene_names import SYMBOL_COLUMNS, GeneNames
from pyutils.readers.h5ad import load_h5ad
from pyutils.readers.limits import check_size
from pyutils.readers.matrix import is_text
from pyutils.readers.numbers import LARGEST_LOG, NumberReader, check_points
from pyutils.readers.text import UTF8
from pyutils.task.errors import InputError, examples

# By `column_key`: positions, and what Seurat and Scanpy record of a spot.
NO_GENES = re.compile(
    r"|spot|barcode|x|y|in_tissue|array_(row|col)|pxl_\w+|image(row|col)|(percent|pct|ncount|nfeature|log1p)_\w+"
    r"|total_counts\w*|n_(genes|counts)\w*|seurat_clusters|leiden"
)
SECTIONS = ("library_id", "section", "slide_id", "sample", "sample_id", "orig_ident")
SYMBOLS = ("feature_name", "gene_symbols", *SYMBOL_COLUMNS)
# With fewer genes, a spot's total says more of those genes than of its depth.
FEWEST_FOR_DEPTH = 100

# From the file's gene names to the positions of those that are wanted.
Choose = Callable[[list[str]], Sequence[int]]
# The centres, the genes, any symbols beside them, `(spots, genes)` values, and which spots are on the tissue.
Stored = tuple[np.ndarray, list[str], Sequence[str], csr_array, np.ndarray]


@dataclass(frozen=True)
class Spots:
    centres: np.ndarray  # (spots, 2): x and y in level-0 pixels
    expression: pd.DataFrame  # (spots, the genes that were chosen), on a log scale
    passed_over: Sequence[str] = ()  # columns of fractions among the counts


def read_spots(path: Path, choose: Choose, *, gene_map: Mapping[str, str] | None = None, encoding: str = UTF8) -> Spots:
    """Counts are scaled to the median spot's total. Spots that are marked as off the tissue are left out."""
    check_size(path)
    centres, ids, symbols, matrix, on_tissue = _h5ad(path) if path.suffix.lower() == ".h5ad" else _table(path, encoding)
    genes = GeneNames(gene_map or {}).name(ids, file=path.name, symbols=symbols)
    fractional = np.unique(matrix.indices[np.nan_to_num(matrix.data) % 1 != 0])
    passed_over = [genes[at] for at in fractional] * (10 * len(fractional) < len(np.unique(matrix.indices)))
    if passed_over:
        whole = np.setdiff1d(np.arange(len(genes)), fractional)
        genes, matrix = [genes[at] for at in whole], matrix[:, whole]
    if not np.isfinite(centres[on_tissue]).all():
        at = np.flatnonzero(on_tissue & ~np.isfinite(centres).all(axis=1))[0]
        raise InputError(f"{path.name}: spot number {at + 1} has no position. Fill it in, or remove the spot.")
    stored, totals = np.nan_to_num(matrix.data), np.ones(len(centres))
    counts = bool((stored >= 0).all() and (stored % 1 == 0).all())
    if counts and len(genes) >= FEWEST_FOR_DEPTH:
        totals = csr_array((stored, matrix.indices, matrix.indptr), matrix.shape).sum(axis=1, dtype=float)
    kept, columns = np.flatnonzero(on_tissue & (totals > 0)), list(choose(genes))
    if not len(kept):
        raise InputError(f"{path.name}: it has no spot on the tissue with any read. Give another file.")
    values = matrix[:, columns][kept].toarray() * (np.median(totals[kept]) / totals[kept, None])
    linear = counts or (stored.min(initial=0) >= 0 and stored.max(initial=0) > LARGEST_LOG)
    expression = pd.DataFrame(np.log1p(values) if linear else values, columns=[genes[at] for at in columns])
    return Spots(centres[kept], expression, passed_over)


def _check_one_section(file: str, column: str, names: Iterable[object]) -> None:
    if len(sections := sorted(set(map(str, names)))) > 1:
        raise InputError(
            f"{file}: by its '{column}', it has the spots of {len(sections)} sections: {examples(sections)}. Save each "
            "section's spots in a file of their own."
        )


def _table(path: Path, encoding: str) -> Stored:
    sheet = open_sheet(path, keys=("spot", "x", "y"), encoding=encoding)
    problem = (
        f"{sheet.name}: there is no 'x' or no 'y' column; the header has {examples(sheet.header)}. Add each spot's "
        "centre in level-0 pixels."
    )
    (x, y), marked = sheet.required("x", "y", problem=problem), sheet.column("in_tissue")
    section, sections = sheet.column(*SECTIONS), set()
    head = list(islice(sheet.rows, HEAD_ROWS))
    genes = [at for at, name in enumerate(sheet.header) if not NO_GENES.fullmatch(column_key(name)) and at != section]
    genes = [at for at in genes if not is_text([row.cells[at] for row in head])]
    columns, numbers = [x, y, x if marked is None else marked, *genes], NumberReader(sheet.name)
    names, places, values, indices = [sheet.header[at] for at in columns], [], [np.empty(0)], [np.empty(0, int)]
    for row in chain(head, sheet.rows):
        read = numbers.read([row.cells[at] for at in columns], line=row.line, columns=names)
        sections.add(row.cell(section))
        places.append(read[:3].copy())
        indices.append(np.flatnonzero(read[3:]))
        values.append(read[3:][indices[-1]])
    numbers.finish()
    # Some tools call a spot a sample.
    if section is not None and len(sections) < len(places):
        _check_one_section(sheet.name, sheet.header[section], sections)
    spots, ends = np.reshape(places, (-1, 3)), np.cumsum(list(map(len, values)))
    matrix = csr_array((np.concatenate(values), np.concatenate(indices), ends), (len(spots), len(genes)))
    check_points(matrix.data, sheet.name)
    return spots[:, :2], names[3:], (), matrix, (spots[:, 2] != 0) | (marked is None)


def _h5ad(path: Path) -> Stored:
    data = load_h5ad(path, dense=False)
    try:
        centres, matrix = np.asarray(data.obsm["spatial"], float)[:, :2], csr_array(data.X)
        on_tissue = np.asarray(data.obs.get("in_tissue", np.ones(len(centres))), float) != 0
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(
            f"{path.name}: it cannot be read as spatial RNA ({type(error).__name__}: {error}). It needs counts in X, "
            "and each spot's x and y in obsm['spatial']."
        ) from None
    for column in (name for name in data.obs if column_key(name) in SECTIONS and not data.obs[name].is_unique):
        _check_one_section(path.name, column, data.obs[column].dropna())
    symbols = next((data.var[name].astype(str).tolist() for name in data.var if column_key(name) in SYMBOLS), ())
    return centres, list(map(str, data.var_names)), symbols, matrix, on_tissue
