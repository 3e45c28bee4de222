"""Another tool's predictions: whose they are, and which columns are the truth."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PurePosixPath

import pandas as pd

from pyutils.cohort.checked import Inputs
from pyutils.cohort.columns import AS_CLASSES
from pyutils.cohort.follow_up import columns_in
from pyutils.cohort.traits import MOST_CLASSES
from pyutils.readers.barcodes import is_tumour, patient_of, site_of
from pyutils.readers.delimited import column_key
from pyutils.readers.prediction_layouts import FOLD_COLUMNS, FOLD_FILE, SLIDE_COLUMNS, read_prediction_table
from pyutils.readers.records import Records, as_cells
from pyutils.readers.slide_files import named_row
from pyutils.readers.spelling import classes_of, spelling_key
from pyutils.tables.names import Naming
from pyutils.tables.results import Exclusion
from pyutils.task.errors import InputError, examples

# The names of a column that predicts a target.
PLAIN = ("p_{}", "pred_{}", "{}_predicted")
TRAIN, VALIDATION, TEST = (rf"({word})([ _-]?set)?" for word in ("train(ing)?", "val(id(ation)?)?", "test(ing)?"))
TRAINING_FLAGS = ("in_training", "is_train", "is_training", "train", "training")


@dataclass(frozen=True)
class PredictionFiles:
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
        filled, targets = self.cells.dropna(axis=1, how="all"), []
        for name, values in filled.items():
            labels = set(map(spelling_key, values.dropna())) if values.nunique() <= MOST_CLASSES else set()
            if (classes := self.by_class(f"{name}_*", labels)) or self.plain(name):
                targets.append(name + AS_CLASSES * (len(classes) > 2))
            elif (pair := re.fullmatch("(?i)P_((.+):(.+))", name)) and {pair[2], pair[3]} <= set(filled):
                targets.append(pair[1])
        return targets

    def numbers(self, column: str) -> pd.Series:
        return pd.concat([file.numbers(column) for file in self.files])

    def scores(self, column: str) -> pd.Series:
        """The mean of each patient's rows."""
        return self.numbers(column).groupby(level=0).mean()


def read_predictions(inputs: Inputs, paths: Mapping[str, Path], naming: Naming) -> PredictionFiles:
    """From one file, or one for each fold, by their first paths. Its patients become the cohort."""
    folds = {origin: path for origin, path in paths.items() if FOLD_FILE.fullmatch(path.name)} or paths
    if not folds:
        raise InputError("--predictions: it holds no table. Give the file, or the folder that has each fold's.")
    names = {origin: "/".join(PurePosixPath(origin).parts[-1 - (len(paths) > 1) :]) for origin in paths}
    files = [_held_out(inputs, path, names[origin], naming) for origin, path in sorted(folds.items())]
    predictions = PredictionFiles(files[0].name if len(files) == 1 else "--predictions", files)
    for file in (file for file in files if set(file.cells) != set(files[0].cells)):
        raise InputError(
            f"--predictions: {file.name} and {files[0].name} have other columns, so they are no folds of one model. "
            "Choose the files with a glob in quotes."
        )
    if predictions.cells.empty:
        raise InputError(
            f"{predictions.name}: it says that every patient was trained on. Give the held-out predictions."
        )
    if len(paths) > 1:
        again = (pd.concat([file.cells.index.unique().to_series() for file in files]).value_counts() > 1).sum()
        others = [names[origin] for origin in sorted(paths) if origin not in folds]
        inputs.warnings.append(
            f"--predictions: {examples([file.name for file in files])} are read as the folds of one model."
            + f" {again} patients are in several, and get their mean." * bool(again)
            + f" These are not used: {examples(others)}." * bool(others)
        )
    inputs.sites = {patient: site_of(patient) for patient in predictions.cells.index}
    alone = [patient for patient, site in inputs.sites.items() if not site]
    if files[0].key in SLIDE_COLUMNS and not naming.patient_pattern and alone:
        inputs.warnings.append(
            f"{predictions.name}: each of these slides is taken for a patient: {examples(alone)}. If a patient has "
            "several, add a patient_id column, or give --patient_pattern."
        )
    for site in predictions.find("site")[:1]:
        inputs.sites |= classes_of(_by_patient(predictions, [site], [site])[site]).dropna().to_dict()
    return predictions


def _held_out(inputs: Inputs, path: Path, name: str, naming: Naming) -> Records:
    try:
        records = read_prediction_table(path, encoding=inputs.encoding)
    except InputError as error:
        raise InputError(*(text.replace(path.name, name, 1) for text in error.problems)) from None
    ids = records.cells.index
    if normal := [key for key in ids if not is_tumour(key)]:
        raise InputError(f"{name}: by their barcodes, these rows are no tumours: {examples(normal)}. Remove them.")
    by_slide = records.key in SLIDE_COLUMNS
    patients = [named_row(key, key, 0, naming).patient_id if by_slide else patient_of(key) for key in ids]
    cells, kept = records.cells.set_axis(patients), pd.Series(True, patients)
    for column, seen in _not_held_out(cells, patients).items():
        why, kept = f"by '{column}', the model was trained or chosen on that patient", kept & ~seen
        inputs.exclusions += [Exclusion("row", key, "predictions", why) for key in ids[seen.to_numpy()].unique()]
        inputs.warnings.append(f"{name}: {seen.sum():,} rows are left out, because {why}.")
    lines = {patient: records.lines[key] for key, patient in zip(ids, patients, strict=True)}
    return replace(records, name=name, cells=cells[kept.to_numpy()], lines=lines)


def _not_held_out(cells: pd.DataFrame, patients: Sequence[str]) -> dict[str, pd.Series]:
    """By the column that says so. Beside test rows, those for validation have served to choose the model.

    One such row spoils all of its patient's in that fold.
    """
    folds = [cells[name].fillna("").to_numpy() for name in cells if column_key(name) in FOLD_COLUMNS]
    spoilt = {}
    for name, column in cells.items():
        texts = column.fillna("").map(spelling_key).astype(str)
        seen = texts.str.fullmatch("true|yes|1" if column_key(name) in TRAINING_FLAGS else TRAIN)
        if texts.str.fullmatch(TEST).any():
            seen |= texts.str.fullmatch(VALIDATION)
        if seen.any():
            spoilt[name] = seen.groupby([pd.Index(patients), *folds]).transform("any")
    return spoilt


def with_labels(
    predictions: PredictionFiles, clinical: Records | None, asked: Iterable[str]
) -> tuple[Records, list[str]]:
    """The clinical table, and the columns that it has been given from the predictions.

    The truths there take the place of its own. Any other column is added only if it is `asked` for, and lacking.
    """
    asked, present = _columns_in(predictions, asked), clinical.named if clinical else {}
    names = [
        *_columns_in(predictions, predictions.targets),
        *(name for name in asked if column_key(name) not in present),
    ]
    truths = _by_patient(predictions, list(dict.fromkeys(names)), asked)
    lines = {patient: line for file in predictions.files for patient, line in file.lines.items()}
    if not clinical:
        return replace(predictions.files[0], name=predictions.name, cells=truths, lines=lines), list(truths)
    others = clinical.without([name for name in clinical.cells if column_key(name) in map(column_key, truths)])
    cells = as_cells(pd.concat([truths, others.cells], axis=1))
    return replace(clinical, cells=cells, lines=lines | clinical.lines), list(truths)


def _columns_in(predictions: PredictionFiles, parameters: Iterable[str]) -> list[str]:
    """Those that texts such as `ER=Positive` and `time:event` name."""
    names = (text.partition("=")[0].removesuffix(AS_CLASSES) for text in parameters)
    return predictions.find(*(part for name in names for part in (name, *name.split(":"), *columns_in(name))))


def _by_patient(predictions: PredictionFiles, names: Sequence[str], needed: Sequence[str]) -> pd.DataFrame:
    """Without any column on which a patient's rows disagree."""
    groups = predictions.cells[list(names)].apply(classes_of).groupby(level=0)
    disagree = groups.nunique() > 1
    for name in (name for name in names if name in needed and disagree[name].any()):
        raise InputError(
            f"{predictions.name}: the rows of {examples(disagree.index[disagree[name]])} disagree on '{name}'. "
            "Give each patient one value."
        )
    return as_cells(groups.first().loc[:, ~disagree.any()])
