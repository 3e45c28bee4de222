"""Another tool's predictions: which columns are the truth, and which predict it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from pyutils.cohort.checked import Inputs
from pyutils.cohort.columns import AS_CLASSES
from pyutils.tables.barcodes import FIRST_NON_TUMOUR, patient_of, sample_type_of, site_of
from pyutils.tables.delimited import column_key
from pyutils.tables.names import Naming
from pyutils.tables.records import PATIENT_COLUMNS, Records, read_records
from pyutils.tables.slide_files import named_row
from pyutils.tables.spelling import classes_of
from pyutils.task.errors import InputError, examples

# The names of a column that predicts a target, and of one that predicts a class of it, as STAMP's do.
PLAIN, OF_CLASS = ("p_{}", "pred_{}", "predicted_{}", "{}_pred", "{}_predicted"), "{}_{}"
# CLAM calls its label Y, and the classes' scores p_0, p_1 and so on.
CLAM_LABEL, CLAM_CLASS = "y", "p_{}"
RISK = ("risk", "risk_score")


@dataclass(frozen=True)
class Predictions:
    """The table as it is, and the patient of each of its rows."""

    records: Records
    patients: list[str]

    def find(self, *names: str) -> str | None:
        present = {column_key(name): name for name in self.records.cells}
        return next((present[key] for key in map(column_key, names) if key in present), None)

    def plain(self, target: str) -> str | None:
        """STAMP calls the prediction of a number `pred`, and has no other column but the truth and the loss."""
        alone = set(map(column_key, self.records.cells)) - {"pred", "loss"} == {column_key(target)}
        found = self.find(*(pattern.format(target) for pattern in PLAIN), *(["pred"] * alone))
        return found if found and self.records.looks_numeric(found) else None

    def of_class(self, target: str, label: str) -> str | None:
        labels = [label, label.removesuffix(".0")]
        clam = [CLAM_CLASS.format(own) for own in labels] if column_key(target) == CLAM_LABEL else []
        return self.find(*(OF_CLASS.format(target, own) for own in labels), *clam)

    @property
    def labels(self) -> list[str]:
        """The columns that other columns predict."""
        return [name for name in self.records.cells if self.plain(name) or self._classes(name)]

    @property
    def targets(self) -> list[str]:
        """Those, as --targets would name them."""
        return [name + AS_CLASSES * (self._classes(name) > 2) for name in self.labels]

    def _classes(self, name: str) -> int:
        values = self.records.cells[name].dropna().unique()
        return sum(bool(self.of_class(name, value)) for value in values) if len(values) <= 20 else 0

    def scores(self, column: str) -> pd.Series:
        """The mean of each patient's rows."""
        return self.records.numbers(column).groupby(self.patients).mean()


def read_predictions(inputs: Inputs, path: Path, naming: Naming) -> Predictions:
    """Its patients become the cohort. One id in two rows is refused, unless they are of different slides."""
    records = read_records(path, keys=(*PATIENT_COLUMNS, "slide_id"), parts=True, encoding=inputs.encoding)
    if normal := [key for key in records.cells.index if sample_type_of(key) >= FIRST_NON_TUMOUR]:
        raise InputError(f"{path.name}: by their barcodes, these rows are no tumours: {examples(normal)}. Remove them.")
    patients = [patient_of(key) for key in records.cells.index]
    if records.key == "slide_id":
        patients = [named_row(key, key, 0, naming).patient_id for key in records.cells.index]
        if not naming.patient_pattern and (alone := [patient for patient in patients if not site_of(patient)]):
            inputs.warnings.append(
                f"{path.name}: each of these slides is taken for a patient: {examples(alone)}. If a patient has "
                "several, add a patient_id column, or give --patient_pattern."
            )
    found = Predictions(records, patients)
    inputs.sites = {patient: site_of(patient) for patient in patients}
    if site := found.find("site"):
        inputs.sites |= classes_of(_by_patient(found, [site])[site]).dropna().to_dict()
    return found


def with_labels(found: Predictions, clinical: Records | None) -> Records:
    """The clinical table, with the truth that comes with the predictions in the place of its columns of those names."""
    own = _by_patient(found, found.labels)
    lines = {
        patient: found.records.lines[key]
        for key, patient in zip(found.records.cells.index, found.patients, strict=True)
    }
    if not clinical:
        return replace(found.records, cells=own, lines=lines)
    others = clinical.without([name for name in clinical.cells if column_key(name) in map(column_key, own)])
    cells = pd.concat([own, others.cells], axis=1).astype(object)
    return replace(clinical, cells=cells.where(cells.notna(), None), lines=lines | clinical.lines)


def _by_patient(found: Predictions, names: Sequence[str]) -> pd.DataFrame:
    groups = found.records.cells[list(names)].groupby(found.patients)
    for name, counts in groups.nunique().items():
        if (counts > 1).any():
            raise InputError(
                f"{found.records.name}: the rows of {examples(counts.index[counts > 1])} disagree on '{name}'. "
                "Give each patient one value."
            )
    cells = groups.first().astype(object)
    return cells.where(cells.notna(), None)


def match_predictions(inputs: Inputs, found: Predictions, *, named: Sequence[str]) -> None:
    """Give `inputs` a column for each target, or `<target>=<class>` for each of several classes.

    A programme that has no column is dropped. `named` is --targets.
    """
    inputs.gene_sets = {name: own for name, own in inputs.gene_sets.items() if found.plain(name) or found.find(name)}
    scores = {name: found.scores(str(found.plain(name) or found.find(name))) for name in inputs.gene_sets}
    for name in () if inputs.columns is None else inputs.columns:
        positive_is_named = any(column_key(text).startswith(f"{column_key(name)}=") for text in named)
        scores |= dict(_of_column(inputs, found, name, positive_is_named))
    if not scores:
        raise InputError(
            f"{found.records.name}: none of its columns is known to predict a target. Put the truth in a column such "
            "as ER and its prediction in P_ER, or name the columns of --clinical that they predict in --targets."
        )
    inputs.predictions = pd.DataFrame(scores)


def _of_column(
    inputs: Inputs, found: Predictions, name: str, positive_is_named: bool
) -> Iterator[tuple[str, pd.Series]]:
    assert inputs.columns is not None
    truth, file = inputs.columns[name].dropna(), found.records.name
    classes = inputs.classes.get(name) or (
        [f"{value:g}" for value in sorted(set(truth))] if truth.nunique() == 2 else []
    )
    by_class = {label: column for label in classes if (column := found.of_class(name, label))}
    timed = inputs.events is not None and name in inputs.events
    plain = found.plain(name) or (None if name in found.labels else found.find(name, *(RISK if timed else ())))
    if len(classes) > 2 and len(by_class) == len(classes):
        yield from ((f"{name}={label}", found.scores(column)) for label, column in by_class.items())
    elif len(classes) == 2 and by_class:
        low, high = classes
        yield name, found.scores(by_class[high]) if high in by_class else -found.scores(by_class[low])
    elif len(classes) > 2 or not plain:
        expected = examples(
            [OF_CLASS.format(name, label) for label in classes if label not in by_class] or [f"P_{name}"]
        )
        raise InputError(f"{file}: no column predicts '{name}'. Add {expected}, or leave that target out.")
    elif name in inputs.classes and not positive_is_named and not name.endswith(" mutation"):
        raise InputError(
            f"{file}: it is not clear whether '{plain}' is high for {classes[0]} or for {classes[1]}. Name that class, "
            f"as in --targets '{name}={classes[1]}'."
        )
    elif (scores := found.scores(plain)).reindex(truth.index).dropna().sub(truth).abs().max() == 0:
        raise InputError(f"{file}: '{plain}' is the truth itself. Give the predictions in a column named P_{name}.")
    else:
        yield name, scores
