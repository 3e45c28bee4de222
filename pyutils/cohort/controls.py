"""The controls by patient: the user's covariates, the slides' measurements, sequencing depth and the site."""

from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from pyutils.readers.barcodes import is_tumour, patient_of
from pyutils.readers.covariates import Covariates
from pyutils.tables.families import DEPTH
from pyutils.tables.names import DETECTED, SEGMENTED
from pyutils.tables.results import MEASUREMENTS, Measurement

COLUMNS = ["patient_id", "slide_id", "family", "source", "name", "value"]
BUILT_IN = "the built-in measurements"
# The sources of cell measurements that take the built-in ones' place, by the start of their names.
BETTER_CELLS = {DETECTED: "the samplesheet's detections", SEGMENTED: "InstanSeg"}


def covariate_owners(covariates: Covariates, slides: Mapping[str, str]) -> pd.DataFrame:
    """For each id of the file that belongs to someone: its `patient_id`, and its `slide_id` if it is in `slides`.

    `slides` gives the patient of each slide in the samplesheet, and is empty if there is none.
    """
    owners: dict[str, tuple[str, str | None]] = {}
    for key in covariates.ids:
        if not covariates.by_slide:
            if is_tumour(key):
                owners[key] = (patient_of(key), None)
        elif slides:
            # Other tools name a slide by its file.
            slide = next((name for name in (key, key.rpartition(".")[0]) if name in slides), None)
            if slide:
                owners[key] = (slides[slide], slide)
        elif covariates.patients is not None and covariates.patients[key]:
            owners[key] = (patient_of(covariates.patients[key]), None)
        elif patient_of(key) != key:
            owners[key] = (patient_of(key), None)
    return pd.DataFrame.from_dict(owners, orient="index", columns=COLUMNS[:2], dtype=object)


def covariate_rows(covariates: Covariates, owners: pd.DataFrame, *, source: str) -> pd.DataFrame:
    parts = [
        owners.join(values).melt(COLUMNS[:2], var_name="name").assign(family=family, source=source)
        for family, values in covariates.families.items()
    ]
    return pd.concat([pd.DataFrame(columns=COLUMNS), *parts]).dropna(subset="value")


def patient_controls(
    sites: Mapping[str, str | None],
    covariates: pd.DataFrame,
    measured: Sequence[Measurement],
    *,
    usable: Mapping[str, str],
    depth: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """One row for each patient of `sites` and control column: the mean over their `usable` slides.

    The user's columns join the built-in ones.
    """
    covariates = covariates[covariates["slide_id"].isna() | covariates["slide_id"].isin(list(usable))]
    parts = [covariates, *_measured([row for row in measured if row.slide_id in usable], usable)]
    if depth is not None and not depth.empty:
        reads = depth.reset_index(names="patient_id").melt("patient_id", var_name="name")
        parts.append(reads.assign(family=DEPTH, source="the expression table"))
    names = {patient: f"site={site}" for patient, site in sites.items() if site is not None}
    if len(set(names.values())) > 1:
        # Only each patient's own site has a row: see `control_table`.
        indicators = pd.DataFrame(names.items(), columns=["patient_id", "name"])
        parts.append(indicators.assign(family="site", source="the site of each patient", value=1.0))
    rows = pd.concat([part.reindex(columns=COLUMNS) for part in parts]).astype({"value": float})
    rows = rows[rows["patient_id"].isin(list(sites))].dropna(subset="value").sort_values(COLUMNS)
    return rows.groupby(["family", "source", "name", "patient_id"], as_index=False)["value"].mean()


def control_table(rows: pd.DataFrame) -> pd.DataFrame:
    """`(patients, columns)` from one family's rows. A patient has 0 in the columns of all other sites."""
    table = rows.pivot_table(index="patient_id", columns="name", values="value")
    return table.fillna(0.0) if (rows["family"] == "site").all() else table


def _measured(measured: Sequence[Measurement], usable: Mapping[str, str]) -> Iterator[pd.DataFrame]:
    """The cells of all slides come from one source, the best that any of them has."""
    table, replaced = MEASUREMENTS.table(list(measured)).to_pandas(), set[str]()
    for start, source in (*BETTER_CELLS.items(), ("", BUILT_IN)):
        from_source = table["name"].str.startswith(start).astype(bool)
        wide = table[from_source].pivot(index="slide_id", columns="name", values="value")
        rows = wide.fillna({name: 0 for name in wide if "=" in name}).reset_index().melt("slide_id", var_name="name")
        families = [name.partition("_")[0] for name in rows["name"]]
        rows = rows.assign(patient_id=rows["slide_id"].map(dict(usable)), family=families, source=source)
        yield rows[~rows["family"].isin(replaced)]
        table, replaced = table[~from_source], {*replaced, *families}
