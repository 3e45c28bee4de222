"""Another tool's predictions: whose they are, and which columns are the truth."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PurePosixPath

import pandas as pd

from pyutils.cohort.checked import Inputs
from pyutils.cohort.columns import AS_CLASSES
from pyutils.cohort.held_out import not_held_out
from pyutils.cohort.traits import MOST_CLASSES
from pyutils.readers.barcodes import FIRST_NON_TUMOUR, patient_of, sample_type_of, site_of
from pyutils.readers.delimited import column_key
from pyutils.readers.prediction_layouts import FOLD_FILE, SLIDE_COLUMNS, read_prediction_table
from pyutils.readers.records import Records
from pyutils.readers.slide_files import named_row
from pyutils.readers.spelling import classes_of, spelling_key
from pyutils.tables.names import Naming
from pyutils.tables.results import Exclusion
from pyutils.task.errors import InputError, examples

# The names of a column that predicts a target.
PLAIN = ("p_{}", "pred_{}", "{}_predicted")


@dataclass(frozen=True)
class Predictions:
    """Each file's held-out rows, by patient. All have the same columns."""

    name: str
    files: list[Records]

    @cached_property
    def cells(self) -> pd.DataFrame:
        return pd.concat([file.cells for file in self.files])

    def find(self, *names: str) -> list[str]:
        return [name for name in self.cells if column_key(name) in map(column_key, names)]

    def is_numeric(self, column: str) -> bool:
        return bool(self.cells[column].count()) and all(file.looks_numeric(column) for file in self.files)

    def plain(self, target: str) -> list[str]:
        return list(filter(self.is_numeric, self.find(*(pattern.format(target) for pattern in PLAIN))))

    def by_class(self, pattern: str, labels: Iterable[str]) -> dict[str, str]:
        """The column of each label that has one. In `pattern`, * stands for the label, whose signs count."""
        shape = re.compile("(.+)".join(map(re.escape, pattern.rsplit("*", 1))), re.IGNORECASE)
        columns = {spelling_key(match[1]): match[0] for match in map(shape.fullmatch, self.cells.columns) if match}
        return {label: columns[key] for label in labels if (key := spelling_key(label)) in columns}

    @cached_property
    def targets(self) -> list[str]:
        """Those whose truth and prediction are both here, as --targets would name them."""
        filled, found = self.cells.dropna(axis=1, how="all"), []
        for name, values in filled.items():
            labels = set(map(spelling_key, values.dropna())) if values.nunique() <= MOST_CLASSES else set()
            if (classes := self.by_class(f"{name}_*", labels)) or self.plain(name):
                found.append(name + AS_CLASSES * (len(classes) > 2))
            elif (pair := re.fullmatch("(?i)P_((.+):(.+))", name)) and {pair[2], pair[3]} <= set(filled):
                found.append(pair[1])
        return found

    def numbers(self, column: str) -> pd.Series:
        return pd.concat([file.numbers(column) for file in self.files])

    def scores(self, column: str) -> pd.Series:
        """The mean of each patient's rows."""
        return self.numbers(column).groupby(level=0).mean()


def read_predictions(inputs: Inputs, paths: Mapping[str, Path], naming: Naming) -> Predictions:
    """From one file, or one for each fold, by their first paths. Its patients become the cohort."""
    folds = {origin: path for origin, path in paths.items() if FOLD_FILE.fullmatch(path.name)} or paths
    if not folds:
        raise InputError("--predictions: it holds no table. Give the file, or the folder that has each fold's.")
    names = {origin: "/".join(PurePosixPath(origin).parts[-1 - (len(paths) > 1) :]) for origin in paths}
    files = [_held_out(inputs, path, names[origin], naming) for origin, path in sorted(folds.items())]
    found = Predictions(files[0].name if len(files) == 1 else "--predictions", files)
    for file in (file for file in files if set(file.cells) != set(files[0].cells)):
        raise InputError(
            f"--predictions: {file.name} and {files[0].name} have other columns, so they are no folds of one model. "
            "Choose the files with a glob in quotes."
        )
    if found.cells.empty:
        raise InputError(f"{found.name}: it says that every patient was trained on. Give the held-out predictions.")
    if len(paths) > 1:
        again = (pd.concat([file.cells.index.unique().to_series() for file in files]).value_counts() > 1).sum()
        others = [names[origin] for origin in sorted(paths) if origin not in folds]
        inputs.warnings.append(
            f"--predictions: {examples([file.name for file in files])} are read as the folds of one model."
            + f" {again} patients are in several, and get their mean." * bool(again)
            + f" These are not used: {examples(others)}." * bool(others)
        )
    inputs.sites = {patient: site_of(patient) for patient in found.cells.index}
    alone = [patient for patient, site in inputs.sites.items() if not site]
    if files[0].key in SLIDE_COLUMNS and not naming.patient_pattern and alone:
        inputs.warnings.append(
            f"{found.name}: each of these slides is taken for a patient: {examples(alone)}. If a patient has "
            "several, add a patient_id column, or give --patient_pattern."
        )
    for site in found.find("site")[:1]:
        inputs.sites |= classes_of(_by_patient(found, [site], [site])[site]).dropna().to_dict()
    return found


def _held_out(inputs: Inputs, path: Path, name: str, naming: Naming) -> Records:
    try:
        records = read_prediction_table(path, encoding=inputs.encoding)
    except InputError as error:
        raise InputError(*(text.replace(path.name, name, 1) for text in error.problems)) from None
    ids = records.cells.index
    if normal := [key for key in ids if sample_type_of(key) >= FIRST_NON_TUMOUR]:
        raise InputError(f"{name}: by their barcodes, these rows are no tumours: {examples(normal)}. Remove them.")
    by_slide = records.key in SLIDE_COLUMNS
    patients = [named_row(key, key, 0, naming).patient_id if by_slide else patient_of(key) for key in ids]
    cells, kept = records.cells.set_axis(patients), pd.Series(True, patients)
    for column, seen in not_held_out(cells, patients).items():
        why, kept = f"by '{column}', the model was trained or chosen on that patient", kept & ~seen
        inputs.exclusions += [Exclusion("row", key, "predictions", why) for key in ids[seen.to_numpy()].unique()]
        inputs.warnings.append(f"{name}: {seen.sum():,} rows are left out, because {why}.")
    lines = {patient: records.lines[key] for key, patient in zip(ids, patients, strict=True)}
    return replace(records, name=name, cells=cells[kept.to_numpy()], lines=lines)


def with_labels(found: Predictions, clinical: Records | None, asked: Iterable[str]) -> tuple[Records, list[str]]:
    """The clinical table, and the columns that it has been given from the predictions.

    The truths there take the place of its own. Any other column is added only if it is `asked` for, and lacking.
    """
    asked, present = _columns_in(found, asked), set(map(column_key, clinical.cells)) if clinical else set()
    names = [*_columns_in(found, found.targets), *(name for name in asked if column_key(name) not in present)]
    own = _by_patient(found, list(dict.fromkeys(names)), asked)
    lines = {patient: line for file in found.files for patient, line in file.lines.items()}
    if not clinical:
        return replace(found.files[0], name=found.name, cells=own, lines=lines), list(own)
    others = clinical.without([name for name in clinical.cells if column_key(name) in map(column_key, own)])
    cells = pd.concat([own, others.cells], axis=1).astype(object)
    return replace(clinical, cells=cells.where(cells.notna(), None), lines=lines | clinical.lines), list(own)


def _columns_in(found: Predictions, parameters: Iterable[str]) -> list[str]:
    """Those that texts such as `ER=Positive` and `time:event` name."""
    names = (text.partition("=")[0].removesuffix(AS_CLASSES) for text in parameters)
    return found.find(*(part for name in names for part in (name, *name.split(":"), *re.split("[+:]", name))))


def _by_patient(found: Predictions, names: Sequence[str], needed: Sequence[str]) -> pd.DataFrame:
    """Without any column on which a patient's rows disagree."""
    groups = found.cells[list(names)].apply(classes_of).groupby(level=0)
    disagree = groups.nunique() > 1
    for name in (name for name in names if name in needed and disagree[name].any()):
        raise InputError(
            f"{found.name}: the rows of {examples(disagree.index[disagree[name]])} disagree on '{name}'. "
            "Give each patient one value."
        )
    cells = groups.first().loc[:, ~disagree.any()].astype(object)
    return cells.where(cells.notna(), None)
