"""A concept file: a table of texts or examples, or the JSON of GECKO's authors."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pyutils.readers.delimited import Sheet, SheetRow, open_sheet
from pyutils.readers.numbers import NumberReader, is_missing
from pyutils.readers.spelling import spelling_key
from pyutils.readers.text import UTF8, read_text
from pyutils.task.errors import InputError, abridged

MOST_CONCEPTS, MOST_ROWS = 500, 20_000
TEXTS = ("concept", "description", "synonyms", "image", "slide_id", "patient_id", "site", "encoder", "tissue_type")
NUMBERS = ("mpp", "row", "x", "y")


@dataclass(frozen=True)
class ConceptRow:
    """A concept's text, or one of its examples. With no `concept`, it describes the class as a whole."""

    place: str
    label: str
    concept: str = ""
    description: str = ""
    synonyms: str = ""
    image: str = ""
    slide_id: str = ""
    patient_id: str = ""
    site: str = ""
    encoder: str = ""
    mpp: float | None = None
    row: float | None = None
    x: float | None = None
    y: float | None = None
    tissue_type: str = ""
    region: str = ""  # the class of the slide's annotations that are the example

    @property
    def is_example(self) -> bool:
        return bool(self.image or self.slide_id or self.tissue_type)

    def tiles_in(self, tiles: int, corners: np.ndarray | None, side: int | None) -> np.ndarray:
        """The position of the tile that it names among its slide's, or of all if it names none."""
        if self.row is None and self.x is None:
            return np.arange(tiles)
        chosen = np.arange(tiles) == self.row
        if self.row is None and corners is not None:
            offsets = np.array([self.x, self.y]) - corners
            chosen = ((offsets >= 0) & (offsets < (side or 1))).all(axis=1)
        if not chosen.any():
            raise InputError(
                f"{self.place}: slide '{self.slide_id}' has {tiles} tiles, counted from 0, and none is there. "
                "Choose one from its feature file."
            )
        return np.flatnonzero(chosen)[:1]


@dataclass(frozen=True)
class Region:
    """One polygon, in QuPath's pixels. Rings after the first are its holes."""

    slide_id: str
    label: str
    rings: list[list[tuple[float, float]]]


def class_key(name: str) -> str:
    return spelling_key(name.replace("_", " "))


def first_spellings(names: Iterable[str]) -> dict[str, str]:
    """For each name, the first in the alphabet of those that are spelt alike."""
    ordered = sorted(set(names), reverse=True)
    first = {class_key(name): name for name in ordered}
    return {name: first[class_key(name)] for name in ordered}


def annotated_concepts(regions: Iterable[Region]) -> list[ConceptRow]:
    """A row for each slide and class. QuPath's class `lobular: single files` is that concept of `lobular`."""
    rows = []
    for slide, name in sorted({(region.slide_id, region.label) for region in regions}, key=lambda pair: pair[::-1]):
        label, _, concept = map(str.strip, name.partition(":"))
        rows.append(
            ConceptRow(f"--concepts, '{name}' on {slide}", label, concept or label, slide_id=slide, region=name)
        )
    return _checked(rows, "--concepts")


def read_concepts(path: Path, *, encoding: str = UTF8) -> list[ConceptRow]:
    read = _from_json if ".json" in map(str.lower, path.suffixes) else _from_table
    return _checked(read(path, encoding), path.name)


def _checked(rows: list[ConceptRow], source: str) -> list[ConceptRow]:
    concepts: dict[tuple[str, str], list[ConceptRow]] = {}
    for row in rows:
        if row.concept:
            concepts.setdefault((class_key(row.label), class_key(row.concept)), []).append(row)
    if len(concepts) > MOST_CONCEPTS or len(rows) > MOST_ROWS:
        raise InputError(f"{source}: the limits are {MOST_CONCEPTS} concepts and {MOST_ROWS:,} rows. Keep fewer.")
    problems = [f"{row.place}: {problem}" for row in rows if (problem := row_problem(row))]
    problems += [
        f"{same[1].place}: '{same[1].concept}' is given twice. A concept has one text, or any number of examples."
        for same in concepts.values()
        if len(same) > 1 and not all(row.is_example for row in same)
    ]
    classes = {label for label, _ in concepts}
    problems += [
        f"{row.place}: class '{row.label}' has no concept. Add one, or remove this row."
        for row in rows
        if class_key(row.label) not in classes
    ]
    if len(classes) < 2:
        problems.append(f"{source}: it needs concepts for at least two classes, and has them for {len(classes)}.")
    if problems:
        raise InputError(*abridged(problems, source))
    return rows


def row_problem(row: ConceptRow) -> str | None:
    where = [value for value in (row.row, row.x, row.y) if value is not None]
    if not row.label or (row.is_example and not row.concept):
        return f"'{'concept' if row.label else 'class'}' is empty. Fill it in."
    if sum(map(bool, (row.image, row.slide_id, row.tissue_type))) > 1:
        return "it has more than one of image, slide_id and tissue_type. Give each example a row of its own."
    if (row.x is None) != (row.y is None) or len(where) == 3 or (where and not row.slide_id):
        return "a tile is named by slide_id with either row, or x and y. Give one of those."
    if any(value < 0 or value % 1 for value in where) or not 0.05 <= (0.5 if row.mpp is None else row.mpp) <= 20:
        return "row, x and y are whole numbers from 0, and mpp is from 0.05 to 20. Correct the value."
    return None


def _from_table(path: Path, encoding: str) -> list[ConceptRow]:
    sheet = open_sheet(path, keys=("class",), encoding=encoding)
    if sheet.column("concept") is None:
        raise InputError(f"{path.name}: there is no 'concept' column beside 'class'. Add or rename that column.")
    return table_rows(sheet, label="class")


def table_rows(sheet: Sheet, *, label: str) -> list[ConceptRow]:
    """`label` is the column that has each row's class."""
    numbers = NumberReader(sheet.name)
    rows = [_table_row(sheet, row, label, numbers) for row in sheet.rows]
    numbers.finish()
    return rows


def _table_row(sheet: Sheet, row: SheetRow, column: str, numbers: NumberReader) -> ConceptRow:
    cells = {name: row.cells[at] for name in (column, *TEXTS, *NUMBERS) if (at := sheet.column(name)) is not None}
    label = cells.pop(column)
    values = {
        name: float(numbers.read([cell], line=row.line, columns=[name])[0]) if name in NUMBERS else cell
        for name, cell in cells.items()
        if not is_missing(cell)
    }
    return ConceptRow(f"{sheet.name}, line {row.line}", label, **values)  # type: ignore[arg-type]


def _from_json(path: Path, encoding: str) -> list[ConceptRow]:
    try:
        # Pairs, so that a name given twice is seen.
        classes = json.loads(read_text(path, encoding=encoding), object_pairs_hook=tuple)
    except json.JSONDecodeError as error:
        raise InputError(f"{path.name}, line {error.lineno}: this is not JSON ({error.msg}). Correct it.") from None
    if not isinstance(classes, tuple) or not all(
        isinstance(concepts, tuple) and all(isinstance(text, str) for _, text in concepts) for _, concepts in classes
    ):
        raise InputError(f'{path.name}: expected {{"class": {{"concept": "description", …}}, …}}. Use that layout.')
    return [
        ConceptRow(f"{path.name}, class '{label}'", label.strip(), concept.strip(), description.strip())
        for label, concepts in classes
        for concept, description in concepts or [("", "")]
    ]
