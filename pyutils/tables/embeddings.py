"""One table, or one h5ad file, with an embedding for each slide or patient."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from pyutils.tables.barcodes import patient_of, site_of
from pyutils.tables.delimited import Sheet, column_key
from pyutils.tables.limits import MAX_SLIDES, check_limit, check_shape
from pyutils.tables.names import Naming
from pyutils.tables.numbers import NumberReader, is_missing
from pyutils.tables.samplesheet import SlideRow
from pyutils.tables.slide_files import named_row, safe_name
from pyutils.tables.spelling import classes_of
from pyutils.task.errors import InputError, examples

# The names that each column may have, the likeliest first.
COLUMNS = {
    "slide_id": ("slide_id", "slide", "slide_name", "filename", "file_name"),
    "patient_id": ("patient_id", "patient", "case_id"),
    "site": ("site",),
}
NUMBERED = re.compile(r"(\D*)(\d+)")


@dataclass(frozen=True)
class Embeddings:
    encoder: str
    rows: list[SlideRow]
    vectors: dict[str, np.ndarray]  # by slide
    warnings: list[str]
    unnamed: bool  # whether no column says whose each slide is


def dimension_columns(header: Sequence[str]) -> list[int]:
    """The largest set of columns that are numbered alike, such as f0, f1, f2. A label among them would leak."""
    alike = defaultdict(list)
    for at, name in enumerate(header):
        if match := NUMBERED.fullmatch(name):
            alike[match[1]].append((int(match[2]), at))
    largest = max((own for own in alike.values() if len(own) > 1), key=len, default=[])
    # By number, so that a saved model meets the same dimensions in a table whose columns were sorted as text.
    return [at for _, at in sorted(largest)]


def read_embedding_table(sheet: Sheet, naming: Naming) -> Embeddings:
    dimensions = dimension_columns(sheet.header)
    named = {name: at for name, spellings in COLUMNS.items() if (at := sheet.column(*spellings)) is not None}
    if not named.keys() & {"slide_id", "patient_id"}:
        if 0 in dimensions or 0 in named.values():
            raise InputError(
                f"{sheet.name}: no column says whose each row is. Add a 'slide_id' or 'patient_id' column."
            )
        named["slide_id"] = 0
    numbers, names = NumberReader(sheet.name), [sheet.header[at] for at in dimensions]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{sheet.name}: the header has {examples(repeated)} more than once. Give one encoder a table.")
    cells, values = [], []
    for row in islice(sheet.rows, MAX_SLIDES + 1):
        cells.append({"line": row.line} | {name: row.cells[at] for name, at in named.items()})
        values.append(numbers.read([row.cells[at] for at in dimensions], line=row.line, columns=names))
    numbers.finish()
    found = _embeddings(sheet.name, pd.DataFrame(cells), np.array(values), naming)
    used = {*dimensions, *named.values()}
    if unused := [name for at, name in enumerate(sheet.header) if name and at not in used]:
        found.warnings.append(
            f"{sheet.name}: the embedding is the {len(names):,} columns from {names[0]} to {names[-1]}. "
            f"These are not used: {examples(unused)}."
        )
    return found


def read_h5ad(path: Path, naming: Naming) -> Embeddings:
    """The embeddings are `X`. Ids and sites are columns of `obs`, or else its index."""
    # Not at the top, because it takes a second.
    import anndata

    try:
        data = anndata.read_h5ad(path)
    except (OSError, KeyError, TypeError, ValueError) as error:
        detail = str(error).replace(str(path), path.name).partition("\n")[0][:200]
        raise InputError(f"{path.name}: it cannot be read as AnnData ({detail}). Save it again.") from None
    if data.X is None or not data.n_vars:
        raise InputError(
            f"{path.name}: its X is empty. Put the embeddings there, with a row for each slide or patient."
        )
    check_shape(path.name, rows=data.n_obs, columns=data.n_vars)
    obs = data.obs.rename(columns=lambda name: column_key(str(name)))
    named = {name: obs[own] for name, spellings in COLUMNS.items() for own in reversed(spellings) if own in obs}
    if "patient_id" not in named:
        named.setdefault(
            "patient_id" if column_key(str(obs.index.name)) in COLUMNS["patient_id"] else "slide_id", obs.index
        )
    cells = pd.DataFrame({name: list(own) for name, own in named.items()}, dtype=object)
    return _embeddings(path.name, cells.fillna("").astype(str).assign(line=0), data.to_df().to_numpy(float), naming)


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
    encoder = naming.imported_as or safe_name(re.sub(r"(?i)\.\w+(\.gz)?$", "", file)) or "imported"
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
    return Embeddings(encoder, rows, vectors, [], "patient_id" not in cells)


def _numbered(patients: pd.Series) -> pd.Series:
    """An id for each row that has only a patient: the patient's own where that can name a slide, and only one."""
    ids = patients.map(safe_name)
    unclear = (ids.str.casefold().duplicated(keep=False) | (ids != patients)) & ~patients.map(is_missing)
    return ids.mask(unclear, ids + [f"_row{at}" for at in range(1, len(ids) + 1)]).str.lstrip("_")
