"""One table, or one h5ad file, with an embedding for each slide or patient."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pyutils.readers.barcodes import patient_of, site_of
from pyutils.readers.binary import open_parquet
from pyutils.readers.delimited import HEAD_ROWS, Sheet, column_key
from pyutils.readers.h5ad import load_h5ad
from pyutils.readers.limits import MAX_SLIDES, check_limit
from pyutils.readers.matrix import read_body
from pyutils.readers.numbers import is_missing
from pyutils.readers.packed import unpacked_name
from pyutils.readers.records import PERSON_COLUMNS
from pyutils.readers.samplesheet import SlideRow
from pyutils.readers.slide_files import named_row, safe_name
from pyutils.readers.spelling import classes_of
from pyutils.tables.names import Naming
from pyutils.tables.parquet import as_matrix, stamp_of
from pyutils.task.errors import InputError, examples

# The names that each column may have, the likeliest first.
COLUMNS = {
    "slide_id": ("slide_id", "slide", "slide_name", "filename", "file_name"),
    "patient_id": (*PERSON_COLUMNS, "case_id"),
    "site": ("site",),
}
DESCRIBING = {name for spellings in COLUMNS.values() for name in spellings}
NUMBERED = re.compile(r"(.*?)(\d+)")
NOBODY = "no column says whose each row is. Add a 'slide_id' or 'patient_id' column."


@dataclass(frozen=True)
class Embeddings:
    encoder: str
    rows: list[SlideRow]
    vectors: dict[str, np.ndarray]  # by slide
    unnamed: bool  # whether no column says whose each slide is
    warnings: list[str] = field(default_factory=list)
    names: Sequence[str] = ()  # of the dimensions, unless they are numbered

    @property
    def order(self) -> str | None:
        """The same only for the same names in the same order."""
        digest = hashlib.sha256("\n".join(self.names).encode()).hexdigest()[:8]
        return f"{examples(self.names)} ({digest})" if self.names else None


def numbered_columns(header: Sequence[str]) -> list[int]:
    """The largest set of columns that are numbered alike, such as f0, f1, f2. A label among them would leak."""
    alike = defaultdict(list)
    for at, name in enumerate(header):
        if match := NUMBERED.fullmatch(name):
            alike[match[1]].append((int(match[2]), at))
    # By number, so that a saved model meets the same dimensions in a table whose columns were sorted as text.
    largest = max((sorted(columns) for columns in alike.values() if len(columns) > 1), key=len, default=[])
    # CD3 and CD8 among many measurements are no embedding.
    counted = bool(largest) and largest[-1][0] <= len(largest)
    return [at for _, at in largest] if counted or 2 * len(largest) >= len(header) else []


def read_embedding_table(sheet: Sheet, naming: Naming) -> Embeddings:
    numbered = numbered_columns(sheet.header)
    named = {name: at for name, spellings in COLUMNS.items() if (at := sheet.column(*spellings)) is not None}
    if not named.keys() & {"slide_id", "patient_id"}:
        if 0 in numbered or 0 in named.values():
            raise InputError(f"{sheet.name}: {NOBODY}")
        named["slide_id"] = 0
    others = [at for at, name in enumerate(sheet.header) if name and at not in named.values()]
    head, key = list(islice(sheet.rows, HEAD_ROWS)), named.get("slide_id", named.get("patient_id", 0))
    lines, values, texts = read_body(sheet, head, key, numbered or others, set(named.values()))
    cells = pd.DataFrame({"line": lines} | {name: texts[at] for name, at in named.items()})
    embeddings = _embeddings(sheet.name, cells, values, naming)
    return _with_columns(embeddings, sheet.name, sheet.header, numbered, others)


def read_h5ad(path: Path, naming: Naming) -> Embeddings:
    """The embeddings are `X`. Ids and sites are columns of `obs`, or else its index."""
    data = load_h5ad(path, dense=True)
    if data.X is None or not data.n_vars:
        raise InputError(
            f"{path.name}: its X is empty. Put the embeddings there, with a row for each slide or patient."
        )
    cells, header = _described(data.obs), list(map(str, data.var_names))
    if "patient_id" not in cells:
        whose = "patient_id" if column_key(str(data.obs.index.name)) in COLUMNS["patient_id"] else "slide_id"
        cells[whose] = cells.get(whose, list(data.obs_names))
    numbered = numbered_columns(header)
    embeddings = _embeddings(path.name, cells, data.to_df().to_numpy(float)[:, numbered or slice(None)], naming)
    return _with_columns(embeddings, path.name, header, numbered, range(len(header)))


def read_vector_column(path: Path, naming: Naming) -> Embeddings | None:
    """A Parquet file with each whole embedding in one cell, as our own have. None for any other."""
    with open_parquet(path) as file:
        lists = [column.name for column in file.schema_arrow if pa.types.is_nested(column.type)]
        if len(lists) != 1:
            return None
        table, stamp = file.read(), stamp_of(path)
        vectors, others = table[lists[0]], table.drop_columns(lists).to_pandas(ignore_metadata=True)
        if not (cells := _described(others)).columns.intersection(["slide_id", "patient_id"]).size:
            raise InputError(f"{path.name}: {NOBODY}")
        if stamp and "fold" in others and others["fold"].notna().any():
            raise InputError(f"{path.name}: these embeddings were learned anew in each fold. Give mean.parquet.")
        if vectors.null_count or len(pc.list_value_length(vectors).unique()) != 1:
            raise InputError(f"{path.name}: '{lists[0]}' must hold as many numbers in every row. Give one encoder's.")
        values = as_matrix(vectors.cast(pa.list_(pa.float64())))
    naming = replace(naming, imported_as=naming.imported_as or stamp.get("features"))
    embeddings = _embeddings(path.name, cells, values, naming)
    return replace(embeddings, rows=[replace(row, simulated=bool(stamp.get("simulated"))) for row in embeddings.rows])


def _described(frame: pd.DataFrame) -> pd.DataFrame:
    """The ids and sites among its columns, as text."""
    keyed = frame.rename(columns=lambda name: column_key(str(name)))
    named = {name: list(keyed[key]) for name, spellings in COLUMNS.items() for key in spellings[::-1] if key in keyed}
    return pd.DataFrame(named, range(len(frame)), dtype=object).fillna("").astype(str).assign(line=0)


def _with_columns(
    embeddings: Embeddings, file: str, header: Sequence[str], numbered: Sequence[int], columns: Sequence[int]
) -> Embeddings:
    """Say which of the `columns` were taken, unless that is plain."""
    names = [header[at] for at in numbered or columns]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{file}: the header has {examples(repeated)} more than once. Give one encoder a table.")
    taken = f"{file}: the embedding is the {len(names):,} columns from {names[0]} to {names[-1]}."
    if not numbered:
        return replace(embeddings, names=names, warnings=[f"{taken} None of them may be a label."])
    used = set(names)
    if unused := list(dict.fromkeys(header[at] for at in columns if header[at] not in used)):
        return replace(embeddings, warnings=[f"{taken} These are not used: {examples(unused)}."])
    return embeddings


def _embeddings(file: str, cells: pd.DataFrame, values: np.ndarray, naming: Naming) -> Embeddings:
    check_limit(file, len(cells), MAX_SLIDES, "rows")
    if cells.empty:
        raise InputError(f"{file}: it has no rows. Give one for each slide or patient.")
    labels = cells["slide_id"] if "slide_id" in cells else _numbered(cells["patient_id"])
    places = [f"{label} (line {line})" if line else label for label, line in zip(labels, cells["line"], strict=True)]
    for wrong, what in (
        (labels.map(is_missing).to_numpy(bool), "have no id"),
        (~np.isfinite(values).all(axis=1), "have missing or infinite values"),
        ((values == values[:, :1]).all(axis=1) & (values.shape[1] >= 16), "have one value throughout"),
    ):
        if wrong.any():
            raise InputError(f"{file}: these rows {what}: {examples(np.array(places)[wrong].tolist())}. Remove them.")
    encoder = naming.imported_as or safe_name(re.sub(r"\.\w+(\.gzip)?$", "", unpacked_name(file))) or "imported"
    rows = [
        replace(named_row(label, label, line, naming, encoder=encoder), features=file)
        for label, line in zip(labels, cells["line"], strict=True)
    ]
    if "patient_id" in cells:
        patients = ("" if is_missing(cell) else patient_of(cell) for cell in cells["patient_id"])
        rows = [replace(row, patient_id=p, site=row.site or site_of(p)) for row, p in zip(rows, patients, strict=True)]
    if "site" in cells:
        sites = classes_of(cells["site"].mask(cells["site"].map(is_missing)).astype(object))
        rows = [replace(row, site=site) if pd.notna(site) else row for row, site in zip(rows, sites, strict=True)]
    vectors = {row.slide_id: vector for row, vector in zip(rows, values, strict=True)}
    return Embeddings(encoder, rows, vectors, "patient_id" not in cells)


def _numbered(patients: pd.Series) -> pd.Series:
    """An id for each row that has only a patient: the patient's own where that can name a slide, and only one."""
    ids = patients.map(safe_name)
    unclear = (ids.str.casefold().duplicated(keep=False) | (ids != patients)) & ~patients.map(is_missing)
    return ids.mask(unclear, ids + [f"_row{at}" for at in range(1, len(ids) + 1)]).str.lstrip("_")
