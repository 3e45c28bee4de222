"""The examples that name tissue types: rows of a table, or classed QuPath annotations."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pyutils.cohort.checked import Inputs
from pyutils.readers.annotations import read_annotations
from pyutils.readers.concepts import MOST_ROWS, ConceptRow, Region, first_spellings, row_problem, table_rows
from pyutils.readers.delimited import open_sheet
from pyutils.readers.limits import check_limit
from pyutils.task.errors import InputError, abridged, examples
from pyutils.tissues.settings import MOST_TYPES


@dataclass(frozen=True)
class TypeExamples:
    rows: list[ConceptRow] = field(default_factory=list)
    regions: list[Region] = field(default_factory=list)

    def rows_for(self, encoder: str) -> list[ConceptRow]:
        return [row for row in self.rows if row.encoder in ("", encoder)]

    def names(self, encoder: str) -> list[str]:
        return sorted({row.label for row in self.rows_for(encoder)} | {region.label for region in self.regions})

    @property
    def slides(self) -> list[str]:
        return sorted({row.slide_id for row in self.rows if row.slide_id} | {area.slide_id for area in self.regions})


def read_type_examples(
    table: Path | None, annotations: Sequence[Path], inputs: Inputs, encoders: Collection[str]
) -> TypeExamples:
    """From the `table`, or else from the `annotations`. `encoders` are those that have tiles in this run."""
    if table:
        rows = _rows(table, inputs, encoders)
        first = first_spellings(row.label for row in rows)
        named = TypeExamples([replace(row, label=first[row.label]) for row in rows])
    else:
        named = TypeExamples(
            regions=read_annotations(annotations, inputs.rows, parameter="--tissue_types", warnings=inputs.warnings)
        )
    source = table.name if table else "--tissue_types"
    for names in filter(None, map(named.names, encoders)):
        if len(names) == 1:
            raise InputError(
                f"{source}: '{names[0]}' is the only type, so every tile would be given to it. Add examples of the "
                "other tissues, under their own names or all as 'other'."
            )
        if len(names) > MOST_TYPES:
            raise InputError(f"{source}: it names {len(names)} types, and the limit is {MOST_TYPES}. Merge some.")
    return named


def _rows(path: Path, inputs: Inputs, encoders: Collection[str]) -> list[ConceptRow]:
    sheet = open_sheet(path, keys=("type", "class"), encoding=inputs.encoding)
    rows = table_rows(sheet, label="class" if sheet.column("type") is None else "type")
    check_limit(path.name, len(rows), MOST_ROWS, "rows")
    rows, slides = [replace(row, concept=row.label) for row in rows], inputs.slides
    if problems := [f"{row.place}: {problem}" for row in rows if (problem := _problem(row, slides, encoders))]:
        raise InputError(*abridged(problems, path.name))
    if unscaled := [row.image for row in rows if row.image and not row.mpp]:
        inputs.warnings.append(
            f"{path.name}: these images have no mpp, so each is taken for one tile at any scale: {examples(unscaled)}."
        )
    return rows


def _problem(row: ConceptRow, slides: Collection[str], encoders: Collection[str]) -> str | None:
    if not row.label:
        return "it names no type. Fill that in."
    if not (row.image or row.slide_id):
        return "it has neither an image nor a slide_id. A type is named by examples: give one."
    if row.slide_id and row.slide_id not in slides:
        return f"slide_id '{row.slide_id}' is not among this run's slides. Add it to --input, or remove the row."
    if row.encoder and row.encoder not in encoders:
        return f"there are no tiles from '{row.encoder}'. Name one of {examples(sorted(encoders), 8)}."
    if row.row is not None and not row.encoder and len(encoders) > 1:
        return "each encoder has rows of its own. Add an 'encoder' column, or name the tile by x and y."
    return row_problem(row)
