"""The checked inputs on disk, between the step that reads them and the step that settles the cohort."""

from dataclasses import asdict
from pathlib import Path

import pandas as pd

from pyutils.cohort.inputs import Inputs
from pyutils.cohort.samples import Exclusion
from pyutils.tables.parquet import as_lists, as_matrix
from pyutils.tables.results import CLINICAL, COVARIATES, EXCLUSIONS, MATRIX, SLIDES

SETTINGS = ("sites", "folds", "gene_sets", "classes", "digests")


def store_inputs(inputs: Inputs, folder: Path) -> None:
    slides = [
        {"slide_id": slide, "patient_id": patient, "site": inputs.sites[patient]}
        for slide, patient in inputs.slides.items()
    ]
    SLIDES.write(folder / "slides.parquet", slides, {"simulated": any(row.simulated for row in inputs.rows)})
    settings = {name: getattr(inputs, name) for name in SETTINGS}
    EXCLUSIONS.write(folder / "exclusions.parquet", [asdict(exclusion) for exclusion in inputs.exclusions], settings)
    COVARIATES.write(folder / "covariates.parquet", inputs.covariates.to_dict("records"))
    for name in ("expression", "columns"):
        if (table := getattr(inputs, name)) is not None:
            values = {"patient_id": list(table.index), "values": as_lists(table.to_numpy(float))}
            MATRIX.write(folder / f"{name}.parquet", values, {"columns": list(table.columns)})
    if (table := inputs.clinical) is not None:
        values = {"patient_id": list(table.index), "values": table.to_numpy().tolist()}
        CLINICAL.write(folder / "clinical.parquet", values, {"columns": list(table.columns)})


def stored_inputs(folder: Path) -> Inputs:
    """All but the samplesheet's rows, which the slides' status has replaced by then."""
    settings = EXCLUSIONS.provenance(folder / "exclusions.parquet")
    inputs = Inputs(
        **{name: settings[name] for name in SETTINGS},
        exclusions=[Exclusion(**row) for row in EXCLUSIONS.read(folder / "exclusions.parquet").to_pylist()],
        covariates=COVARIATES.read(folder / "covariates.parquet").to_pandas(),
    )
    for name, kind in (("expression", MATRIX), ("columns", MATRIX), ("clinical", CLINICAL)):
        if (path := folder / f"{name}.parquet").exists():
            table = kind.read(path)
            values = as_matrix(table["values"]) if kind is MATRIX else table["values"].to_pylist()
            setattr(
                inputs, name, pd.DataFrame(values, table["patient_id"].to_pylist(), kind.provenance(path)["columns"])
            )
    return inputs
