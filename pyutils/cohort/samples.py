"""From a table's samples to one row for each patient, on a log scale where it is expression."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from pyutils.readers.barcodes import is_tumour, patient_of, sample_type_of
from pyutils.readers.numbers import LARGEST_LOG
from pyutils.tables.results import Exclusion
from pyutils.task.errors import InputError, examples

SCALE_NOTES = {
    "log": "log values, used as given",
    "tpm": "normalised linear values, taken to log2(x + 1)",
    "counts": "counts, scaled to a common upper quartile and taken to log2(x + 1)",
    "log_counts": "log2(count + 1), taken back to counts, scaled to a common upper quartile and taken to log2(x + 1)",
}
TAKEN_AS = {"counts": "counts, as from Salmon or kallisto", "tpm": "normalised, and may follow sequencing depth"}
# With fewer different values than this, their pattern says too little.
ENOUGH_VALUES = 30
# Fractional values are not normalised if the samples' totals and upper quartiles both differ by this factor,
UNEVEN = 1.5
# in a table of at least so many genes. They are counts if their mean is at least this: TPM's and FPKM's is lower.
ENOUGH_GENES, MEAN_COUNT = 100, 100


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
        if not is_tumour(sample):
            exclusions.append(Exclusion("sample", sample, scope, f"not a tumour (TCGA sample type {kind})"))
        elif kind > first[patient_of(sample)]:
            exclusions.append(Exclusion("sample", sample, scope, "the patient has a sample of an earlier tumour type"))
    rows = np.flatnonzero(~table.index.isin([exclusion.id for exclusion in exclusions]))
    kept = table.take(rows[table.index[rows].argsort(kind="stable")])
    exclusions += [Exclusion("sample", sample, scope, "the table calls it normal tissue") for sample in normal]
    return kept, exclusions


def without_repeats(
    table: pd.DataFrame, *, rule: str, order: Sequence[str], name: str
) -> tuple[pd.DataFrame, list[Exclusion]]:
    """Apply --repeated_samples to tumour samples, which the file had in `order`. A mean is taken later."""
    place = {sample: at for at, sample in reversed(list(enumerate(order)))}
    by_file = np.argsort([place[sample] for sample in table.index], kind="stable")
    later = np.zeros(len(table), bool)
    later[by_file] = table.index[by_file].map(patient_of).duplicated()
    if rule not in ("first", "stop") or not later.any():
        return table, []
    if rule == "stop":
        patients = sorted(set(map(patient_of, table.index[later])))
        raise InputError(
            f"{name}: these patients have several tumour samples: {examples(patients)}. "
            "Keep one of each, or set --repeated_samples to mean or first."
        )
    return table[~later], [
        Exclusion("sample", sample, "expression", "not the patient's first sample") for sample in table.index[later]
    ]


def patient_expression(
    samples: pd.DataFrame, *, scale: str, name: str, warnings: list[str] | None = None
) -> tuple[pd.DataFrame, str]:
    """Log expression by patient, averaging a patient's samples, and the scale that the file was found to have."""
    values = samples.to_numpy()
    lowest = np.fmin.reduce(values, axis=None, initial=np.inf) if values.dtype.kind == "f" else values.min()
    if lowest == np.inf:
        raise InputError(f"{name}: no tumour sample has a value. Give a table of numbers for tumour samples.")
    if scale == "auto":
        scale = "log" if lowest < 0 else _scale_of(values)
        if scale == "tpm" and (spread := _unevenness(values)) >= UNEVEN:
            scale = "counts" if np.nansum(values[:, ::10]) / values[:, ::10].size >= MEAN_COUNT else scale
            taken = TAKEN_AS[scale]
            (warnings if warnings is not None else []).append(
                f"{name}: its values are not whole, but the samples' totals differ {spread:.1f} times. They are taken "
                f"to be {taken}. If that is wrong, set --expression_scale {'tpm' if scale == 'counts' else 'counts'}."
            )
    if scale != "log":
        if lowest < 0:
            raise InputError(
                f"{name}: there are negative values, so these are not {scale}. Set --expression_scale log."
            )
        # One copy, changed in place: a table can take half a gigabyte.
        values = values.astype(float, order="C")
        for row in values:
            if scale == "log_counts":
                row[:] = np.round(np.exp2(row) - 1)
            if scale != "tpm":
                row *= 1000 / _upper_quartile(row)
            np.log2(row + 1, out=row)
    logged = pd.DataFrame(values, [patient_of(sample) for sample in samples.index], samples.columns, copy=False)
    return (logged if logged.index.is_unique else logged.groupby(level=0).mean()), scale


def _upper_quartile(sample: np.ndarray) -> float:
    return float(np.quantile(sample[sample > 0], 0.75)) if (sample > 0).any() else np.nan


def _unevenness(values: np.ndarray) -> float:
    """How far the samples differ in size. TPM has equal totals, and other normalisations nearly equal quartiles."""
    if values.shape[1] < ENOUGH_GENES:
        return 1
    sizes = np.array([[np.nansum(row), _upper_quartile(row)] for row in values])
    low, high = np.nanquantile(sizes, [0.05, 0.95], axis=0)
    return float(high[0] / low[0]) if low.all() and high[1] / low[1] >= UNEVEN else 1


def _scale_of(values: np.ndarray) -> str:
    some = values.flat[:: 1 + values.size // 1_000_000]
    some = some[~np.isnan(some)]
    if np.median(np.fmax.reduce(values, axis=1, initial=0)) <= LARGEST_LOG:
        counts = np.exp2(np.unique(some[some < 8])) - 1
        return "log_counts" if len(counts) >= ENOUGH_VALUES and np.abs(counts - counts.round()).max() < 0.02 else "log"
    # RSEM's expected counts are whole unless a gene shares reads with another.
    whole = (some == some.round())[some > 0]
    return "counts" if whole.all() or (len(np.unique(some)) >= ENOUGH_VALUES and whole.mean() > 0.5) else "tpm"
