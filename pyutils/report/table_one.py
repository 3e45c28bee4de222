"""A paper's Table 1: who the patients are, beside those whom the saved models were trained on."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Literal

import pandas as pd

from pyutils.cohort.stored import read_known_table, read_matrix
from pyutils.display.formats import count
from pyutils.display.sharing import SMALLEST_GROUP, group_size
from pyutils.pooling.distribution import training_sites
from pyutils.tables.parquet import Table
from pyutils.tables.results import PATIENTS, TARGETS

Group = Literal["cohort", "clinical", "target"]
GROUPS: Sequence[Group] = ("cohort", "clinical", "target")
HEADINGS = {"training": "Training cohort", "this": "This cohort"}
RARER, MISSING = "(rarer classes)", "missing"


@dataclass(frozen=True, kw_only=True)
class Characteristic:
    """A variable has a row with no `level`, whose `n` patients have a value, and then a row for each of its classes."""

    cohort: Literal["this", "training"] = "this"
    group: Group
    variable: str
    level: str | None = None
    n: int
    share: float | None = None  # of those who have a value
    missing: int | None = None
    mean: float | None = None
    sd: float | None = None
    median: float | None = None
    q1: float | None = None
    q3: float | None = None


TABLE_ONE = Table("table_one", Characteristic)


def characteristics(tables: Mapping[str, Path]) -> list[Characteristic]:
    """Of the included patients, from the tables of a `cohort/` by their names. Earlier releases lack some."""
    patients = PATIENTS.frame(tables["patients"]).query("included").set_index("patient_id")
    totals = {"Patients": len(patients), "Slides": patients["n_slides"].sum(), "Hospitals": patients["site"].nunique()}
    rows = [Characteristic(group="cohort", variable=name, n=int(total)) for name, total in totals.items() if total]
    for name, values in _clinical(tables).items():
        rows += _described("clinical", name, values.reindex(patients.index))
    for name, values in _targets(tables["targets"]) if "targets" in tables else ():
        rows += _described("target", name, values.reindex(patients.index))
    return rows


def of_training(files: Mapping[str, Path]) -> list[Characteristic]:
    """From what the folder of --apply has. The `models/` of earlier releases only list the hospitals."""
    if "table_one" in files:
        rows = TABLE_ONE.rows(files["table_one"])
    elif "patients" in files:
        rows = characteristics(files)
    else:
        sites = set(training_sites(files.values()))
        rows = [Characteristic(group="cohort", variable="Hospitals", n=len(sites))] if sites else []
    return [replace(row, cohort="training") for row in rows]


def _clinical(tables: Mapping[str, Path]) -> dict[str, pd.Series]:
    """What is already known, and the numbers among the covariates of survival, such as the age."""
    covariates = read_matrix(tables["survival_covariates"]) if "survival_covariates" in tables else None
    numbers = {} if covariates is None else {name: values for name, values in covariates.items() if "=" not in name}
    return numbers | (dict(read_known_table(tables["known"]).items()) if "known" in tables else {})


def _targets(path: Path) -> Iterator[tuple[str, pd.Series]]:
    stamp = TARGETS.provenance(path)
    for name, rows in TARGETS.frame(path).set_index("patient_id").groupby("target", sort=False):
        if name in stamp.get("survival", ()):
            yield f"{name}, outcome", rows["event"].map({True: "event", False: "censored"})
            yield f"{name}, time to either", rows["value"]
        elif classes := stamp.get("classes", {}).get(name):
            yield name, rows["value"].map(dict(enumerate(classes)))
        else:
            yield name, rows["value"]


def _described(group: Group, name: str, values: pd.Series) -> list[Characteristic]:
    whole = Characteristic(group=group, variable=name, n=int(values.count()), missing=int(values.isna().sum()))
    if not whole.n:
        return [whole]
    if pd.api.types.is_numeric_dtype(values):
        q1, median, q3 = values.quantile([0.25, 0.5, 0.75])
        return [
            replace(whole, mean=values.mean(), sd=values.std() if whole.n > 1 else None, median=median, q1=q1, q3=q3)
        ]
    sizes = values.value_counts().sort_index()
    return [whole, *(replace(whole, level=level, n=n, share=n / whole.n, missing=None) for level, n in sizes.items())]


def in_groups(rows: Iterable[Characteristic]) -> list[Characteristic]:
    """With no class, and no number's summary, of fewer than five patients."""
    kept = []
    for _, (whole, *levels) in groupby(rows, lambda row: (row.cohort, row.group, row.variable)):
        if whole.group == "cohort" or group_size(whole.n):
            kept += [whole, *_pooled(levels, whole.n)]
    return kept


def _pooled(levels: Sequence[Characteristic], patients: int) -> list[Characteristic]:
    """The smallest classes are joined until they are a group, or what the others leave would give their size away."""
    named, rare = sorted(levels, key=lambda row: -row.n), 0
    while named and (named[-1].n < SMALLEST_GROUP or 0 < rare < SMALLEST_GROUP):
        rare += named.pop().n
    rarer = [replace(levels[0], level=RARER, n=rare, share=rare / patients)] if named and rare else []
    return [row for row in levels if row in named] + rarer


@dataclass(frozen=True)
class TableOne:
    """As a paper prints it."""

    headings: Sequence[str]
    lines: Sequence[Sequence[str]]
    has_training_patients: bool


def as_printed(rows: Sequence[Characteristic], *, shared: bool = False) -> TableOne:
    """`shared` has no quartiles, each of which may be one patient's value."""
    cohorts = [name for name in HEADINGS if any(row.cohort == name for row in rows)]
    variables: dict[tuple[Group, str], dict[str, dict[str, str]]] = defaultdict(lambda: defaultdict(dict))
    for row in sorted(in_groups(rows) if shared else rows, key=lambda row: GROUPS.index(row.group)):
        for label, text in _cells(row, shared=shared):
            variables[row.group, row.variable][label][row.cohort] = text
    lines = [
        [variable + " (target)" * (group == "target"), label, *(cells[label].get(name, "") for name in cohorts)]
        for (group, variable), cells in variables.items()
        for label in sorted(cells, key=lambda label: (label == MISSING, label == RARER))
    ]
    has_training_patients = any((row.cohort, row.variable) == ("training", "Patients") for row in rows)
    return TableOne(
        ["Characteristic", "Class or measure", *map(HEADINGS.__getitem__, cohorts)], lines, has_training_patients
    )


def _cells(row: Characteristic, *, shared: bool) -> Iterator[tuple[str, str]]:
    if row.group == "cohort":
        yield "number", count(row.n)
    if row.level is not None:
        # A class may be called what the count of missing values is.
        label, share = f"“{row.level}”" if row.level == MISSING else row.level, f"{row.share:.0%}"
        yield label, f"{count(row.n)} ({'<1%' if share == '0%' else share})"
    if row.mean is not None:
        layout = f"z,.{max(2 - math.floor(math.log10(row.sd or 1)), 0)}f"
        yield "mean (SD)", f"{row.mean:{layout}}" + (f" ({row.sd:{layout}})" if row.sd is not None else "")
        if not shared:
            yield "median [quartiles]", f"{row.median:{layout}} [{row.q1:{layout}}, {row.q3:{layout}}]"
    if row.missing is not None:
        yield MISSING, "under 5" if shared and 0 < row.missing < SMALLEST_GROUP else count(row.missing)
