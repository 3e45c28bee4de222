"""The checked inputs on disk, between the step that reads them and the step that settles the cohort."""

from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from pyutils.cohort.checked import Inputs
from pyutils.tables.parquet import as_lists, as_matrix
from pyutils.tables.results import (
    COVARIATES,
    EXCLUSIONS,
    KNOWN,
    MATRIX,
    RNA_QUALITY,
    SLIDES,
    KnownValue,
    ListedSlide,
    StatusStamp,
)

SETTINGS = ("sites", "folds", "gene_sets", "classes", "digests", "known_is_named", "outside", "with_clinical")
OF_GENES = ("gene_share", "genes", "pathways")
MATRICES = ("expression", "columns", "events", "prognostic", "predictions")


def store_inputs(inputs: Inputs, folder: Path) -> None:
    slides = [ListedSlide(slide, patient, inputs.sites[patient]) for slide, patient in inputs.slides.items()]
    stamp = StatusStamp(simulated=any(row.simulated for row in inputs.rows))
    SLIDES.write(folder / "slides.parquet", slides + inputs.left_out, asdict(stamp))
    settings = {name: getattr(inputs, name) for name in (*SETTINGS, *OF_GENES)}
    EXCLUSIONS.write(folder / "exclusions.parquet", inputs.exclusions, settings)
    COVARIATES.write(folder / "covariates.parquet", inputs.covariates.to_dict("list"))
    KNOWN.write(folder / "known.parquet", known_rows(inputs.known))
    for name in MATRICES:
        write_matrix(folder / f"{name}.parquet", getattr(inputs, name))
    if inputs.rna_quality is not None:
        RNA_QUALITY.write(folder / "rna_quality.parquet", inputs.rna_quality)


def stored_inputs(folder: Path) -> Inputs:
    """All but the samplesheet's rows, which the slides' status has replaced by then."""
    settings = EXCLUSIONS.provenance(folder / "exclusions.parquet")
    inputs = Inputs(
        **{name: settings[name] for name in (*SETTINGS, *OF_GENES)},
        left_out=[slide for slide in SLIDES.rows(folder / "slides.parquet") if slide.left_out],
        exclusions=EXCLUSIONS.rows(folder / "exclusions.parquet"),
        covariates=COVARIATES.read(folder / "covariates.parquet").to_pandas(),
        known=read_known_table(folder / "known.parquet"),
    )
    for name in MATRICES:
        setattr(inputs, name, read_matrix(folder / f"{name}.parquet"))
    if (path := folder / "rna_quality.parquet").exists():
        inputs.rna_quality = RNA_QUALITY.read(path).to_pandas()
    return inputs


def known_rows(known: pd.DataFrame) -> list[KnownValue]:
    return [
        KnownValue(patient, name, level=value) if isinstance(value, str) else KnownValue(patient, name, value=value)
        for name, values in known.items()
        for patient, value in values.dropna().items()
    ]


def read_known_table(path: Path) -> pd.DataFrame:
    """`(patients, variables)`: text for classes, and numbers otherwise."""
    variables = KNOWN.read(path).to_pandas().set_index("patient_id").groupby("name")
    return pd.DataFrame(
        {name: rows["level"].astype(object) if rows["level"].count() else rows["value"] for name, rows in variables}
    )


def write_matrix(path: Path, table: pd.DataFrame | None) -> None:
    """`(patients, columns)` numbers. None writes no file."""
    if table is not None:
        values = {"patient_id": list(table.index), "values": as_lists(table.to_numpy(float))}
        MATRIX.write(path, values, {"columns": list(table.columns)})


def read_matrix(path: Path) -> pd.DataFrame | None:
    """A few rows at a time, because Arrow would hold several copies of the whole."""
    if not path.exists():
        return None
    columns = MATRIX.provenance(path)["columns"]
    patients: list[str] = []
    with pq.ParquetFile(path, buffer_size=1 << 20) as file:
        values = np.empty((file.metadata.num_rows, len(columns)))
        for batch in file.iter_batches(batch_size=128):
            values[len(patients) : len(patients) + len(batch)] = as_matrix(batch["values"])
            patients += batch["patient_id"].to_pylist()
    return pd.DataFrame(values, patients, columns, copy=False)
