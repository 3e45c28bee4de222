"""A notebook's objects as the pipeline's parameters. Frames are saved, so that its own readers check them."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import mkdtemp
from typing import TypeAlias

import anndata
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import JsonValue

from pyutils.readers.delimited import column_key
from pyutils.readers.embeddings import COLUMNS, DESCRIBING
from pyutils.readers.gene_names import ID_COLUMNS, SYMBOL_COLUMNS
from pyutils.readers.mutations import MAF_SAMPLE
from pyutils.readers.records import PATIENT_COLUMNS, PERSON_COLUMNS
from pyutils.readers.spelling import classes_of
from pyutils.task.errors import InputError

Matrix: TypeAlias = pd.DataFrame | anndata.AnnData
File = str | os.PathLike[str]
Features: TypeAlias = Matrix | File | Mapping[str, Matrix | File]  # of one encoder, or of several by name
GeneSets = Mapping[str, Sequence[str]] | File
# Messages name a table by its file, so a frame is saved under the name of its argument.
ARGUMENTS = {"input": "embeddings", "covariates": "controls"}
# An index of one of these names is no patient's.
NOT_PATIENTS = {*COLUMNS["slide_id"], "image", MAF_SAMPLE, *SYMBOL_COLUMNS, *ID_COLUMNS} - {"id"}


def as_parameter(name: str, value: object, folder: Path) -> JsonValue:
    path = folder / ARGUMENTS.get(name, name)
    if isinstance(value, Matrix):
        return str(_save(name, _as_frame(name, value), path))
    if isinstance(value, Mapping) and name == "input":
        return {str(encoder): _named_features(str(encoder), features, folder) for encoder, features in value.items()}
    if isinstance(value, Mapping):
        rows = pd.DataFrame([[title, "given", *genes] for title, genes in value.items()])
        rows.to_csv(path := path.with_suffix(".gmt"), sep="\t", header=False, index=False)
        return str(path)
    if isinstance(value, os.PathLike):
        return str(os.fspath(value))
    plain: JsonValue = np.asarray(value if np.isscalar(value) else list(value)).tolist()  # type: ignore[call-overload]
    return plain


def _named_features(encoder: str, features: object, folder: Path) -> JsonValue:
    if not isinstance(features, Matrix | str | os.PathLike):
        raise InputError(f"embeddings: '{encoder}' is {type(features).__name__}. Give a frame, an AnnData or a path.")
    # Each frame is saved under the same name.
    return as_parameter("input", features, Path(mkdtemp(dir=folder)))


def sites_by_patient(sites: pd.Series | None) -> dict[str, str]:
    known = {} if sites is None else classes_of(sites.dropna().astype(str).astype(object))
    return {str(patient): site for patient, site in known.items() if pd.notna(site)}


def _as_frame(name: str, matrix: Matrix) -> pd.DataFrame:
    if isinstance(matrix, pd.DataFrame):
        return matrix
    described = [column for column in matrix.obs if name == "input" and column_key(str(column)) in DESCRIBING]
    return matrix.to_df().assign(**{column: matrix.obs[column].to_numpy() for column in described})


def _save(name: str, frame: pd.DataFrame, path: Path) -> Path:
    """As the file that the frame could have been read from."""
    label = _index_label(frame, by_patient=name != "expression")
    frame = frame if label is None or frame.index.nlevels > 1 else frame.rename_axis(label or None)
    if name == "input":
        # Text would take a minute for a large cohort.
        frame = frame if label is None else frame.copy().reset_index(allow_duplicates=True)
        columns = (column if column.dtype.kind in "fiu" else column.astype("string") for _, column in frame.items())
        arrays = [pa.array(column) for column in columns]
        table, path = pa.table(arrays, list(map(str, frame.columns))), path.with_suffix(".parquet")
        pq.write_table(table, path, use_dictionary=False, compression="none")
    else:
        # One missing value makes pandas hold whole numbers as 1.0 and 2.0.
        whole = frame if name == "expression" else frame.convert_dtypes()
        whole.to_csv(path := path.with_suffix(".csv"), index=label is not None)
    return path


def _index_label(frame: pd.DataFrame, *, by_patient: bool) -> str | None:
    """The heading of the index, or None if it only numbers the rows or repeats a column."""
    name, columns = str(frame.index.name or ""), {column_key(str(column)) for column in frame.columns}
    has_ids = not columns.isdisjoint({*PATIENT_COLUMNS, *NOT_PATIENTS})
    if column_key(name) in columns or (not name and frame.index.dtype.kind in "iu" and (has_ids or 0 in frame.index)):
        return None
    is_patient = by_patient and columns.isdisjoint(PERSON_COLUMNS) and column_key(name) not in NOT_PATIENTS
    return "patient_id" if is_patient else name
