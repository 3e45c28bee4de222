"""From a table's samples to one row for each patient, on a log scale where it is expression."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pyutils.tables.barcodes import FIRST_NON_TUMOUR, patient_of, sample_type_of
from pyutils.task.errors import InputError

# No log2 expression value is this large, and nearly every sample of a linear table has one that is.
LARGEST_LOG = 50
SCALE_NOTES = {
    "log": "log values, used as given",
    "tpm": "normalised linear values, taken to log2(x + 1)",
    "counts": "counts, scaled to a common upper quartile and taken to log2(x + 1)",
    "log_counts": "log2(count + 1), taken back to counts, scaled to a common upper quartile and taken to log2(x + 1)",
}
# With fewer different values than this, their pattern says too little.
ENOUGH_VALUES = 30


@dataclass(frozen=True)
class Exclusion:
    """Something left out: what kind of thing, which one, from what, and why."""

    kind: str
    id: str
    scope: str
    reason: str


def tumour_samples(
    table: pd.DataFrame, *, scope: str, normal: Iterable[str] = ()
) -> tuple[pd.DataFrame, list[Exclusion]]:
    """Keep each patient's samples of the first tumour type, so primary before metastasis and never normal tissue.

    `normal` are samples that are gone already, because the table called them so.
    """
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
    kept = table.drop(index=[exclusion.id for exclusion in exclusions]).sort_index()
    return kept, exclusions + [
        Exclusion("sample", sample, scope, "the table calls it normal tissue") for sample in normal
    ]


def patient_expression(samples: pd.DataFrame, *, scale: str, name: str) -> tuple[pd.DataFrame, str]:
    """Log expression by patient, averaging a patient's samples, and the scale that the file was found to have."""
    values = samples.to_numpy()
    measured = values[~np.isnan(values)]
    if not measured.size:
        raise InputError(f"{name}: no tumour sample has a value. Give a table of numbers for tumour samples.")
    if scale == "auto":
        scale = _scale_of(values, measured)
    if scale != "log":
        if measured.min() < 0:
            raise InputError(
                f"{name}: there are negative values, so these are not {scale}. Set --expression_scale log."
            )
        if scale == "log_counts":
            values = np.round(np.exp2(values) - 1)
        if scale != "tpm":
            quartiles = np.array([np.quantile(row[row > 0], 0.75) if (row > 0).any() else np.nan for row in values])
            values = values * (1000 / quartiles[:, None])
        values = np.log2(values + 1)
    logged = pd.DataFrame(values, [patient_of(sample) for sample in samples.index], samples.columns)
    return (logged if logged.index.is_unique else logged.groupby(level=0).mean()), scale


def _scale_of(values: np.ndarray, measured: np.ndarray) -> str:
    if measured.min() < 0:
        return "log"
    some = measured[:: 1 + len(measured) // 1_000_000]
    if np.median(np.fmax.reduce(values, axis=1, initial=0)) <= LARGEST_LOG:
        counts = np.exp2(np.unique(some[some < 8])) - 1
        return "log_counts" if len(counts) >= ENOUGH_VALUES and np.abs(counts - counts.round()).max() < 0.02 else "log"
    # RSEM's expected counts are whole unless a gene shares reads with another.
    whole = (some == some.round())[some > 0]
    return "counts" if whole.all() or (len(np.unique(some)) >= ENOUGH_VALUES and whole.mean() > 0.5) else "tpm"
