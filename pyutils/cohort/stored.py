"""The checked inputs on disk, between the step that reads them and the steps that use them."""

from dataclasses import asdict
from pathlib import Path

import pandas as pd

from pyutils.cohort.inputs import Inputs
from pyutils.tables.parquet import as_lists, as_matrix
from pyutils.tables.results import CLINICAL, EXCLUSIONS, EXPRESSION, SLIDES


def store_inputs(inputs: Inputs, folder: Path) -> None:
    slides = pd.DataFrame(map(asdict, inputs.rows)).groupby("slide_id", as_index=False).first()
    SLIDES.write(folder / "slides.parquet", slides, {"simulated": any(row.simulated for row in inputs.rows)})
    EXCLUSIONS.write(folder / "exclusions.parquet", [asdict(exclusion) for exclusion in inputs.exclusions])
    if (table := inputs.expression) is not None:
        provenance = {"columns": list(table.columns), "gene_sets": inputs.gene_sets, "inputs": inputs.digests}
        columns = {"patient_id": list(table.index), "values": as_lists(table.to_numpy())}
        EXPRESSION.write(folder / "expression.parquet", columns, provenance)
    if (table := inputs.clinical) is not None:
        columns = {"patient_id": list(table.index), "values": table.to_numpy().tolist()}
        CLINICAL.write(folder / "clinical.parquet", columns, {"columns": list(table.columns)})


def stored_expression(path: Path) -> pd.DataFrame:
    """`(patients, genes)` log expression."""
    table = EXPRESSION.read(path)
    return pd.DataFrame(
        as_matrix(table["values"]), table["patient_id"].to_pylist(), EXPRESSION.provenance(path)["columns"]
    )


def stored_clinical(path: Path) -> pd.DataFrame:
    """`(patients, columns)` text."""
    table = CLINICAL.read(path).to_pydict()
    return pd.DataFrame(table["values"], table["patient_id"], CLINICAL.provenance(path)["columns"], dtype=object)
