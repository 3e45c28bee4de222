"""From a table's samples to one row for each patient, on a log scale where it is expression."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pyutils.tables.barcodes import FIRST_NON_TUMOUR, patient_of, sample_type_of
from pyutils.task.errors import InputError, examples

# No log2 expression value is this large, and nearly every sample of a linear table has one that is.
LARGEST_LOG = 50
SCALE_NOTES = {
    "log": "log values, used as given",
    "tpm": "normalised linear values, taken to log2(x + 1)",
    "counts": "counts, scaled to a common upper quartile and taken to log2(x + 1)",
}


@dataclass(frozen=True)
class Exclusion:
    """Something left out: what kind of thing, which one, from what, and why."""

    kind: str
    id: str
    scope: str
    reason: str


def tumour_samples(table: pd.DataFrame, *, scope: str) -> tuple[pd.DataFrame, list[Exclusion]]:
    """Keep each patient's samples of the first tumour type, so primary before metastasis and never normal tissue."""
    first: dict[str, int] = {}
    for sample in table.index:
        first[patient_of(sample)] = min(sample_type_of(sample), first.get(patient_of(sample), 99))
    exclusions = []
    for sample in table.index:
        kind = sample_type_of(sample)
        if kind >= FIRST_NON_TUMOUR:
            exclusions.append(Exclusion("sample", sample, scope, f"not a tumour (TCGA sample type {kind})"))
        elif kind > first[patient_of(sample)]:
            exclusions.append(Exclusion("sample", sample, scope, "the patient has a sample of an earlier tumour type"))
    return table.drop(index=[exclusion.id for exclusion in exclusions]).sort_index(), exclusions


def patient_expression(samples: pd.DataFrame, *, scale: str, name: str) -> tuple[pd.DataFrame, str]:
    """Log expression by patient, averaging a patient's samples, and the scale that the file was found to have."""
    values = samples.to_numpy()
    measured = values[~np.isnan(values)]
    if not measured.size:
        raise InputError(f"{name}: no tumour sample has a value. Give a table of numbers for tumour samples.")
    if scale == "auto":
        linear = measured.min() >= 0 and np.median(np.fmax.reduce(values, axis=1, initial=0)) > LARGEST_LOG
        scale = "log" if not linear else "counts" if (measured == measured.round()).all() else "tpm"
    if scale != "log":
        if measured.min() < 0:
            raise InputError(
                f"{name}: there are negative values, so these are not {scale}. Set --expression_scale log."
            )
        if scale == "counts":
            quartiles = np.array([np.quantile(row[row > 0], 0.75) if (row > 0).any() else np.nan for row in values])
            values = values * (1000 / quartiles[:, None])
        values = np.log2(values + 1)
    logged = pd.DataFrame(values, [patient_of(sample) for sample in samples.index], samples.columns)
    return (logged if logged.index.is_unique else logged.groupby(level=0).mean()), scale


def patient_clinical(samples: pd.DataFrame, *, name: str) -> pd.DataFrame:
    patients = samples.rename(index=patient_of)
    if repeated := sorted(set(patients.index[patients.index.duplicated()])):
        raise InputError(f"{name}: there are several tumour rows for {examples(repeated)}. Keep one row a patient.")
    return patients
