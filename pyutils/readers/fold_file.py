"""The user's own folds: a `fold` for each patient or slide, or one split into train and test."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from pyutils.readers.barcodes import patient_of
from pyutils.readers.delimited import open_sheet
from pyutils.readers.numbers import is_missing
from pyutils.readers.records import PATIENT_COLUMNS
from pyutils.readers.spelling import spelling_key
from pyutils.readers.text import UTF8
from pyutils.task.errors import InputError, examples

FOLD_COLUMNS = ("fold", "split", "type")
SLIDE_COLUMNS = ("slide_id", "slide", "data_path")
LAYOUT = "Give a 'fold' column, and 'patient_id' or 'slide_id'."

# For each slide, the fold in which it is tested, or None if it is only ever trained on.
SlideSplits = dict[str, int | None]


class Folds(NamedTuple):
    """One of the two. Only GECKO can use `splits`."""

    by_patient: dict[str, int] | None
    splits: SlideSplits | None


def read_folds(
    path: Path, *, slides: Mapping[str, str], splits: bool = False, shared: bool = False, encoding: str = UTF8
) -> Folds:
    """Folds are numbered from 0 in the order of their names. `slides` gives each slide's patient.

    One train and test split is refused unless `splits` is set, and a patient on both sides unless `shared` is too.
    """
    sheet = open_sheet(path, keys=FOLD_COLUMNS, encoding=encoding)
    fold, by_patient = sheet.column(*FOLD_COLUMNS), sheet.column(*PATIENT_COLUMNS)
    by_slide = sheet.column(*SLIDE_COLUMNS)
    if fold is None or (by_patient is None and by_slide is None):
        raise InputError(f"{path.name}: it does not say whose each row is. {LAYOUT}")

    of_patient: dict[str, dict[str, int]] = defaultdict(dict)
    of_slide: dict[str, set[str]] = defaultdict(set)
    for row in sheet.rows:
        name = spelling_key(row.cells[fold])
        # In GECKO's published splits, the validation rows repeat the test rows.
        name = "test" if name in ("val", "validation") else name
        file = PurePosixPath(row.cell(by_slide))
        slide = file.name if file.name in slides else file.stem
        identifier = slides.get(slide, file.name) if by_patient is None else row.cells[by_patient]
        if identifier and not is_missing(name):
            of_patient[patient_of(identifier)].setdefault(name, row.line)
            of_slide[slide].add(name)
    _check_alike(path.name, [pair for folds in of_patient.values() for pair in folds.items()])
    both = sorted(patient for patient, names in of_patient.items() if len(names) > 1)
    if both and not (splits and shared):
        places = " and ".join(f"'{name}' (line {line})" for name, line in of_patient[both[0]].items())
        allow = " To repeat a published GECKO result all the same, set --allow_shared_patients." if splits else ""
        raise InputError(
            f"{path.name}: {len(both)} patients are on both sides of a split, which would inflate every score: "
            f"{examples(both)}. The first is in {places}. Put all slides of a patient in one fold.{allow}"
        )
    names = sorted({name for folds in of_patient.values() for name in folds}, key=lambda name: (len(name), name))
    if "train" in names and not splits:
        raise InputError(f"{path.name}: this is one split, and every patient must be tested once. {LAYOUT}")
    if not both and "train" not in names:
        return Folds({patient: names.index(next(iter(folds))) for patient, folds in of_patient.items()}, None)

    numbers = {name: number for number, name in enumerate(name for name in names if name != "train")}
    sides = {
        slide: list(of_patient.get(patient, ()) if by_slide is None else of_slide[slide])
        for slide, patient in slides.items()
    }
    known = {slide: numbers.get(folds[0]) for slide, folds in sides.items() if len(folds) == 1}
    if len(set(known.values())) < 2:
        raise InputError(
            f"{path.name} puts {len(known)} of the samplesheet's slides on one side or the other, and both sides "
            f"need some. Check that it uses ids like {examples(sorted(slides))}."
        )
    return Folds(None, known)


def _check_alike(file: str, folds: list[tuple[str, int]]) -> None:
    """Among numbered folds, a stray word would become a fold of its own. `folds` are names with their lines."""
    words = [(name, line) for name, line in folds if not name.isdigit() and name not in ("train", "test")]
    if words and 2 * sum(name.isdigit() for name, _ in folds) > len(folds):
        raise InputError(
            f"{file}, line {words[0][1]}: '{words[0][0]}' is no number, as the other folds are. Correct it."
        )
