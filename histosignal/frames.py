"""A notebook's objects as the pipeline's parameters. Frames are saved, so that its own readers check them."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

import anndata
import numpy as np
import pandas as pd
from pydantic import JsonValue

from pyutils.tables.barcodes import FIRST_NON_TUMOUR, sample_type_of
from pyutils.tables.spelling import classes_of
from pyutils.task.errors import InputError, examples

Matrix: TypeAlias = pd.DataFrame | anndata.AnnData
File = str | os.PathLike[str]
GeneSets = Mapping[str, Sequence[str]] | File
# Messages name a table by its file, so a frame is saved under the name of its argument.
ARGUMENTS = {"input": "embeddings", "covariates": "controls"}


def as_parameter(name: str, value: object, folder: Path) -> JsonValue:
    path = folder / ARGUMENTS.get(name, name)
    if isinstance(value, Matrix):
        return str(_save_embeddings(value, path) if name == "input" else _save_table(name, _as_frame(value), path))
    if isinstance(value, Mapping):
        rows = pd.DataFrame([[title, "given", *genes] for title, genes in value.items()])
        rows.to_csv(path := path.with_suffix(".gmt"), sep="\t", header=False, index=False)
        return str(path)
    if isinstance(value, os.PathLike):
        return str(os.fspath(value))
    plain: JsonValue = np.asarray(value if np.isscalar(value) else list(value)).tolist()  # type: ignore[call-overload]
    return plain


def sites_by_patient(sites: pd.Series | None) -> dict[str, str]:
    known = {} if sites is None else classes_of(sites.dropna().astype(str).astype(object))
    return {str(patient): site for patient, site in known.items() if pd.notna(site)}


def _as_frame(matrix: Matrix) -> pd.DataFrame:
    return matrix.to_df() if isinstance(matrix, anndata.AnnData) else matrix


def _save_table(name: str, frame: pd.DataFrame, path: Path) -> Path:
    # Expression may have either the genes or the patients as its rows.
    label, path = "" if name == "expression" else "patient_id", path.with_suffix(".csv")
    frame.to_csv(path, index=("Hugo_Symbol" if name == "mutations" else "patient_id") not in frame, index_label=label)
    return path


def _save_embeddings(embeddings: Matrix, path: Path) -> Path:
    """Each row is a slide of the patient who is its label."""
    frame = _as_frame(embeddings)
    if len(texts := frame.columns.difference(frame.select_dtypes("number").columns)):
        raise InputError(f"embeddings: these columns are not numbers: {examples(texts)}. Make the patients the index.")
    labels = [str(label) for label in frame.index]
    if normal := [label for label in labels if sample_type_of(label) >= FIRST_NON_TUMOUR]:
        raise InputError(f"embeddings: by their barcodes, these rows are no tumours: {examples(normal)}. Remove them.")
    # Plain strings, which every version of anndata can save.
    with pd.option_context("future.infer_string", False):
        obs = pd.DataFrame({"patient_id": labels}).rename(index=str)
        if isinstance(embeddings, anndata.AnnData) and "site" in embeddings.obs:
            obs["site"] = ["" if pd.isna(site) else str(site) for site in embeddings.obs["site"]]
        anndata.AnnData(frame.to_numpy(float), obs=obs).write_h5ad(path.with_suffix(".h5ad"))
    return path.with_suffix(".h5ad")
