"""The user's own folds: a `fold` for each patient or slide."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from pyutils.tables.barcodes import patient_of
from pyutils.tables.delimited import open_sheet
from pyutils.tables.numbers import is_missing
from pyutils.tables.records import PATIENT_COLUMNS
from pyutils.task.errors import InputError, examples

# The last two are of published train and test splits. They are refused, but a leak in one is worth naming.
FOLD_COLUMNS = ("fold", "split", "type")
SLIDE_COLUMNS = ("slide_id", "slide", "data_path")
LAYOUT = "Give a 'fold' column, and 'patient_id' or 'slide_id'."


def read_folds(path: Path, *, slides: Mapping[str, str]) -> dict[str, int]:
    """Folds by patient, numbered from 0 in the order of their names. `slides` gives each slide's patient."""
    sheet = open_sheet(path, keys=FOLD_COLUMNS)
    fold, by_patient = sheet.column(*FOLD_COLUMNS), sheet.column(*PATIENT_COLUMNS)
    key = sheet.column(*SLIDE_COLUMNS) if by_patient is None else by_patient
    if fold is None or key is None:
        raise InputError(f"{path.name}: it does not say whose each row is. {LAYOUT}")

    found: dict[str, dict[str, int]] = defaultdict(dict)
    for row in sheet.rows:
        identifier, name = row.cells[key], row.cells[fold].casefold().removesuffix(".0")
        if by_patient is None:
            file = PurePosixPath(identifier)
            identifier = slides.get(file.name) or slides.get(file.stem) or file.name
        if identifier and not is_missing(name):
            found[patient_of(identifier)].setdefault("test" if name in ("val", "validation") else name, row.line)
    if both := sorted(patient for patient, names in found.items() if len(names) > 1):
        places = " and ".join(f"'{name}' (line {line})" for name, line in found[both[0]].items())
        raise InputError(
            f"{path.name}: {len(both)} patients are on both sides of a split, which would inflate every score: "
            f"{examples(both)}. The first is in {places}. Put all slides of a patient in one fold."
        )
    names = sorted({name for own in found.values() for name in own}, key=lambda name: (len(name), name))
    if "train" in names:
        raise InputError(f"{path.name}: this is one split, and every patient must be tested once. {LAYOUT}")
    return {patient: names.index(next(iter(own))) for patient, own in found.items()}
