"""The quality of each RNA sample: its depth, the genes that it detects, and how like the others it is."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from pyutils.readers.barcodes import patient_of
from pyutils.tables.names import DEPTH_COLUMNS
from pyutils.tables.results import RNA_QUALITY
from pyutils.task.errors import examples

# A sample is outlying this many robust standard deviations below the median,
OUTLYING = 3.5
# and only if it also has under this share of the median. In a very even cohort the first alone flags trifles.
SHORTFALL = {"depth": 0.5, "genes_detected": 0.8, "correlation": 0.8}
FLAGS = {"depth": "few reads", "genes_detected": "few genes detected", "correlation": "unlike the other samples"}
# Depth varies if the deepest twentieth of the patients have this many times the reads of the shallowest.
DEPTH_VARIES = 1.1
# Without counts, genes detected stand in for depth if they differ this much, which tissue alone seldom brings about.
DETECTION_VARIES = 1.5
# Enough genes for a correlation to two places.
MOST_GENES = 5000
# A table of fewer genes says nothing about a sample's quality: its sum is the expression of those very genes.
FEWEST_GENES = 100


def sample_quality(samples: pd.DataFrame, *, scale: str, depth: Mapping[str, float] | None = None) -> pd.DataFrame:
    """A row for each of `(samples, genes)`, as the file has them. `depth` is for tables that are not counts."""
    values = samples.to_numpy()
    reads = np.array([(depth or {}).get(sample, np.nan) for sample in samples.index])
    judged = values.shape[1] >= FEWEST_GENES
    if judged and scale in ("counts", "log_counts"):
        reads = np.array([np.nansum(row if scale == "counts" else np.round(np.exp2(row) - 1)) for row in values])
    some = values[:, :: -(-values.shape[1] // MOST_GENES)]
    # On a log scale an undetected gene has the table's lowest value, whatever was added before the logarithm.
    floor = np.nanmin(values) if scale == "log" else 0
    logged = pd.DataFrame(some if scale.startswith("log") else np.log2(some + 1))
    typical = logged.mean().to_numpy()
    # Where each gene was centred there is no typical profile to be like.
    centred = logged.mean().std() < logged.std().mean() / 2
    columns = {
        "sample_id": samples.index,
        "patient_id": [patient_of(sample) for sample in samples.index],
        "depth": reads,
        "genes_detected": [np.count_nonzero(row > floor) for row in values],
        "correlation": np.nan if centred else [_correlation(row, typical) for row in logged.to_numpy()],
    }
    quality = pd.DataFrame(columns)
    low = pd.DataFrame({FLAGS[name]: _low(quality[name], share) for name, share in SHORTFALL.items()})
    low &= judged
    return quality.assign(outlying=[", ".join(low.columns[flags]) or None for flags in low.to_numpy()])


def _correlation(sample: np.ndarray, typical: np.ndarray) -> float:
    known = ~np.isnan(sample)
    x, y = sample[known], typical[known]
    return float(np.corrcoef(x, y)[0, 1]) if len(x) > 2 and np.ptp(x) and np.ptp(y) else np.nan


def _low(values: pd.Series, share: float) -> pd.Series:
    if values.isna().all():
        return values.notna()
    logged = np.log(values.clip(1e-3))
    spread = 1.4826 * (logged - logged.median()).abs().median()
    return (logged < logged.median() - OUTLYING * spread) & (values < share * values.median())


def empty_samples(samples: pd.DataFrame) -> list[str]:
    """Those with one value for every gene, such as a failed library's zeros."""
    values = samples.to_numpy()
    flat = ~(np.fmax.reduce(values, axis=1) > np.fmin.reduce(values, axis=1))
    return list(samples.index[flat]) if values.shape[1] >= FEWEST_GENES and not flat.all() else []


def depth_controls(quality: pd.DataFrame | None) -> pd.DataFrame:
    """`(patients, columns)`, with no columns unless depth can be known and varies."""
    if quality is None or quality.empty or quality["genes_detected"].max() < FEWEST_GENES / 2:
        return pd.DataFrame()
    by_patient = quality.set_index("patient_id")
    reads, genes = (np.log10(by_patient[name].astype(float).clip(1)) for name in ("depth", "genes_detected"))
    known = reads.notna().all()
    table = pd.DataFrame(dict(zip(DEPTH_COLUMNS, (reads, genes), strict=True))).groupby(level=0).mean()
    table = table if known else table.drop(columns=DEPTH_COLUMNS[0])
    low, high = leading_depth(table).quantile([0.05, 0.95])
    return table if 10 ** (high - low) >= (DEPTH_VARIES if known else DETECTION_VARIES) else pd.DataFrame()


def leading_depth(controls: pd.DataFrame) -> pd.Series:
    """One number for each patient from `depth_controls`, or none."""
    return next((controls[name] for name in DEPTH_COLUMNS if name in controls), pd.Series(dtype=float))


def quality_warnings(quality: pd.DataFrame, *, file: str) -> list[str]:
    outlying = quality.dropna(subset="outlying")
    if outlying.empty:
        return []
    named = [f"{row.sample_id} ({row.outlying})" for row in outlying.itertuples()]
    return [
        f"{file}: these RNA samples stand out: {examples(named, 5)}. They are kept. If they failed, remove them from "
        f"the table; cohort/{RNA_QUALITY.name}.tsv has every sample."
    ]
