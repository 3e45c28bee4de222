"""What is already known of the patients, such as the grade. The slides must add to it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import pandas as pd

from pyutils.cohort.checked import Inputs
from pyutils.cohort.follow_up import usual_column
from pyutils.readers.clinical_names import CANCER_TYPE, GRADE, HISTOLOGY, STAGE
from pyutils.readers.delimited import column_key
from pyutils.readers.records import Records
from pyutils.readers.spelling import classes_of
from pyutils.readers.tcga_sites import cancer_of
from pyutils.tables.names import MUTATION, MUTATION_CLASSES
from pyutils.tables.results import Exclusion
from pyutils.task.errors import InputError, examples

USUAL = (CANCER_TYPE, GRADE, STAGE, HISTOLOGY)
# A number with no more distinct values than this is taken as classes, so that its effect need not be a straight line.
MOST_LEVELS = 10
# A default that explains this share of a target's variance is the same fact under another name.
RESTATES = 0.95
FEWEST_IN_LEVEL = 5


@dataclass(frozen=True)
class Known:
    values: pd.DataFrame  # (patients, variables)
    for_target: dict[str, list[str]]  # this and the next are as in `KnownStamp`
    restated: dict[str, list[str]]
    exclusions: list[Exclusion]


def read_known(inputs: Inputs, names: Sequence[str], mutations: pd.DataFrame) -> pd.DataFrame:
    """`(patients, variables)`: text for classes, and numbers otherwise. With no `names`, the defaults."""
    if [name.casefold() for name in names] == ["none"]:
        return pd.DataFrame()
    covariates = dict(_covariates(inputs.covariates, only=None if names else "clinical"))
    variables = [_named(name, inputs.records, covariates, mutations) for name in names]
    variables = variables or [*covariates.values(), *_usual(inputs)]
    return pd.DataFrame({values.name: _with_levels(values.dropna()) for values in variables}).reindex(
        sorted(inputs.sites)
    )


def _usual(inputs: Inputs) -> Iterator[pd.Series]:
    for fact in USUAL:
        if inputs.records and (name := usual_column(inputs.records, fact, inputs.sites)):
            yield _column(inputs.records, name, strict=False)
        elif fact == CANCER_TYPE:
            yield pd.Series({patient: cancer_of(patient) for patient in inputs.sites}, name=CANCER_TYPE, dtype=object)


def known_note(inputs: Inputs) -> str:
    """Which columns the slides must add to, and which of the usual ones were looked for in vain."""
    taken = [f"'{name}'" for name in usable_known(inputs.known, list(inputs.sites), named=inputs.known_is_named)[0]]
    note = f"Already known: {', '.join(taken) or 'nothing'}."
    absent = [fact for fact in USUAL[1:] if not (inputs.records and usual_column(inputs.records, fact, inputs.sites))]
    if absent and not inputs.known_is_named:
        note += f" No column was found for {' or '.join(absent)}; if there is one, name it in --known."
    if inputs.prognostic is not None:
        covariates = dict.fromkeys(f"'{name.partition('=')[0]}'" for name in inputs.prognostic)
        note += f" For survival also: {', '.join(covariates) or 'nothing, for no column of ages was found'}."
    return note


def _named(name: str, records: Records | None, covariates: dict[str, pd.Series], mutations: pd.DataFrame) -> pd.Series:
    if records and (present := records.find([name])):
        return _column(records, present[0], strict=True)
    if column_key(name) in covariates:
        return covariates[column_key(name)]
    if (mutated := MUTATION.format(gene_named(name))) in mutations and mutations[mutated].notna().any():
        return mutations[mutated].map(dict(enumerate(MUTATION_CLASSES)))
    columns = f" {records.name} has {examples(records.cells.columns, 8)}." if records else ""
    raise InputError(f"--known: '{name}' is no clinical column, covariate or gene of --mutations.{columns} Correct it.")


def gene_named(name: str) -> str:
    """From `TP53` or `TP53 mutation`."""
    return name.removesuffix(MUTATION.format("")).upper()


def _column(records: Records, name: str, *, strict: bool) -> pd.Series:
    """A column that nobody named must not stop the run, so one of numbers with a stray word is taken as classes."""
    try:
        if records.looks_numeric(name):
            return records.numbers(name)
    except InputError:
        if strict:
            raise
    return classes_of(records.cells[name]).astype(object).rename(name)


def _covariates(rows: pd.DataFrame, *, only: str | None) -> Iterator[tuple[str, pd.Series]]:
    """Each by its key. Those of classes come as a column of 0 and 1 for each class."""
    rows = rows if only is None else rows[rows["family"] == only]
    for name, of_variable in rows.groupby([name.partition("=")[0] for name in rows["name"]]):
        table = of_variable.astype({"value": float}).pivot_table(index="patient_id", columns="name", values="value")
        values = table[name] if name in table else table.idxmax(axis=1).map(lambda text: text.partition("=")[2])
        yield column_key(name), values.rename(name)


def _with_levels(values: pd.Series) -> pd.Series:
    if not pd.api.types.is_numeric_dtype(values):
        return values.astype(object)
    return values.map("{:g}".format).astype(object) if values.nunique() <= MOST_LEVELS else values


def settle_known(inputs: Inputs, included: Sequence[str], scores: pd.DataFrame) -> Known:
    """What is known for a target is settled among its own patients. Single genes have those of the whole cohort."""
    scopes = {"": included} | {name: list(values.dropna().index) for name, values in scores.items()}
    for_target, exclusions = {}, []
    for name, patients in scopes.items():
        table, lacking = usable_known(inputs.known, patients, named=inputs.known_is_named)
        for_target[name] = list(table)
        exclusions += lacking
    known = inputs.known.reindex(included).loc[:, inputs.known.columns.isin(list(chain(*for_target.values())))]
    restated = {
        name: restating(known[for_target[name]], values, classes=name in inputs.classes, named=inputs.known_is_named)
        for name, values in scores.items()
    }
    return Known(known, for_target, restated, list(dict.fromkeys(exclusions)))


def usable_known(known: pd.DataFrame, included: Sequence[str], *, named: bool) -> tuple[pd.DataFrame, list[Exclusion]]:
    """Those that differ among the patients. Defaults give way, the sparsest first, until half of them have all."""
    known, exclusions = known.reindex(included), []
    known = known.loc[:, known.nunique() > 1]
    while not named and known.shape[1] and 2 * len(known.dropna()) < len(known):
        exclusions.append(Exclusion("column", name := known.count().idxmin(), "known", "too few patients have it"))
        known = known.drop(columns=name)
    lacking = known.index[known.isna().any(axis=1)]
    return known, exclusions + [Exclusion("patient", patient, "known", "a value is missing") for patient in lacking]


def restating(known: pd.DataFrame, target: pd.Series, *, classes: bool, named: bool) -> list[str]:
    """The variables that are left out for this target: itself, and any default that only says the same."""
    return [
        name
        for name, values in known.items()
        if name == target.name or (not named and _explained(values, target, classes=classes) >= RESTATES)
    ]


def _explained(values: pd.Series, target: pd.Series, *, classes: bool) -> float:
    both = values.notna() & target.reindex(values.index).notna()
    values, target = values[both], target.reindex(values.index)[both]
    if target.nunique() < 2 or values.nunique() < 2:
        return 0
    if pd.api.types.is_numeric_dtype(values):
        return float(values.corr(target, method="spearman") ** 2)
    table = pd.get_dummies(target, dtype=float) if classes else target.to_frame()
    # With the degrees of freedom, or a variable with a level for nearly every patient would explain anything.
    left = (table - table.groupby(values).transform("mean")).pow(2).to_numpy().sum()
    freedom = len(values) - values.nunique()
    return float(1 - left / freedom / table.var().sum()) if freedom >= FEWEST_IN_LEVEL else 0
