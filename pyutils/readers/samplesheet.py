"""The samplesheet: one row for each slide, or for each slide's features from one encoder."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import pandas as pd

from pyutils.readers.barcodes import patient_of, site_of
from pyutils.readers.delimited import open_sheet
from pyutils.readers.limits import MAX_SLIDES, check_limit
from pyutils.readers.numbers import NumberReader, is_missing
from pyutils.readers.records import TISSUE_COLUMNS, is_normal
from pyutils.readers.spelling import classes_of
from pyutils.readers.text import UTF8
from pyutils.tables.names import NAME_RULE, SAFE_NAME
from pyutils.task.errors import InputError, abridged

# Files that belong to the slide, whichever of its rows names them.
BESIDE = ("detections", "spots")
COLUMNS = ("slide_id", "patient_id", "slide", "features", "encoder", "mpp", "mask", "site", "simulated", "md5", *BESIDE)


@dataclass(frozen=True)
class SlideRow:
    """Paths are as written: the workflow resolves them, because a task sees only what is staged for it."""

    line: int
    slide_id: str
    patient_id: str
    slide: str | None = None
    features: str | None = None
    encoder: str | None = None
    mpp: float | None = None
    mask: str | None = None
    site: str | None = None
    simulated: bool = False
    size: int | None = None  # in bytes, if a manifest gives it
    detections: str | None = None
    spots: str | None = None
    md5: str | None = None
    gdc_id: str | None = None
    normal: bool = False  # whether a column says that it is normal tissue

    @property
    def place(self) -> str:
        """A row that was made from a folder's listing has no line."""
        return f"line {self.line}" if self.line else str(self.slide or self.features)


def read_samplesheet(path: Path, *, encoding: str = UTF8) -> tuple[list[SlideRow], list[str]]:
    """Every row, and the problems found among them. Raises only if the file is no samplesheet at all."""
    sheet = open_sheet(path, keys=("slide_id", "patient_id"), encoding=encoding)
    at = {name: position for name in COLUMNS if (position := sheet.column(name)) is not None}
    absent = [f"'{name}'" for name in ("slide_id", "patient_id") if name not in at]
    if "slide" not in at and "features" not in at:
        absent.append("'slide' or 'features'")
    if absent:
        header = ", ".join(sheet.header)
        raise InputError(
            *(f"{sheet.name}: there is no {name} column; the header has {header}. Add it." for name in absent)
        )

    rows, problems, tissues = [], [], [sheet.column(name) for name in TISSUE_COLUMNS]
    numbers = NumberReader(sheet.name)
    for row in islice(sheet.rows, MAX_SLIDES + 1):
        cell = {name: row.cell(at.get(name)) for name in COLUMNS}
        filled = {name: None if is_missing(text) else text for name, text in cell.items()}
        try:
            mpp = float(numbers.read([cell["mpp"]], line=row.line, columns=["mpp"])[0])
        except InputError as error:
            problems += error.problems
            mpp = math.nan
        rows.append(
            SlideRow(
                line=row.line,
                slide_id=cell["slide_id"],
                patient_id=patient_of(filled["patient_id"] or ""),
                slide=filled["slide"],
                features=filled["features"],
                encoder=filled["encoder"],
                mpp=None if math.isnan(mpp) else mpp,
                mask=filled["mask"],
                site=filled["site"] or site_of(cell["patient_id"]),
                simulated=cell["simulated"].casefold() in ("true", "yes", "1"),
                detections=filled["detections"],
                spots=filled["spots"],
                normal=any(is_normal(row.cell(column)) for column in tissues),
                md5=filled["md5"] and filled["md5"].lower(),
            )
        )
    try:
        numbers.finish()
    except InputError as error:
        problems += error.problems
    sites = classes_of(pd.Series([row.site for row in rows], dtype=object))
    rows = [replace(row, site=row.site and site) for row, site in zip(rows, sites, strict=True)]
    return rows, abridged(problems, sheet.name) + row_problems(rows, sheet.name)


def row_problems(rows: list[SlideRow], source: str) -> list[str]:
    check_limit(source, len(rows), MAX_SLIDES, "slides")
    problems = [(row, problem) for row in rows for problem in _row_problems(row)] + list(_conflicts(rows))
    problems.sort(key=lambda pair: (pair[0].line, pair[1]))
    return abridged([f"{source}, {row.place}: {problem}" for row, problem in problems], source)


def _row_problems(row: SlideRow) -> Iterator[str]:
    if not SAFE_NAME.fullmatch(row.slide_id):
        yield f"slide_id '{row.slide_id}' cannot be a file name. {NAME_RULE}"
    if not row.patient_id:
        yield "patient_id is empty. Fill it in, or remove the row."
    if not row.slide and not row.features:
        yield "there is neither a slide nor a features file. Give one, or remove the row."
    if row.mask and not row.slide:
        yield "a mask needs a slide to tile, and features cannot be masked. Give the slide, or remove the mask."
    if row.features and not row.encoder:
        yield "features need an 'encoder' column that names the model that made them. Fill it in."
    if row.features and row.encoder and not SAFE_NAME.fullmatch(row.encoder):
        yield f"encoder '{row.encoder}' cannot be a folder name. {NAME_RULE}"
    if row.md5 and not re.fullmatch(r"[0-9a-f]{32}", row.md5):
        yield f"md5 is '{row.md5}'. Give the 32 letters and digits that md5sum prints, or leave it empty."
    if row.mpp is not None and not 0.02 <= row.mpp <= 20:
        yield f"mpp is {row.mpp:g}. Give microns per pixel, from 0.02 to 20: about 0.25 at 40× and 0.5 at 20×."


def _conflicts(rows: list[SlideRow]) -> Iterator[tuple[SlideRow, str]]:
    """A slide may have several rows, but one source for each encoder, one patient and one site."""
    sources: dict[tuple[str, str], SlideRow] = {}
    slides: dict[str, SlideRow] = {}
    sites: dict[str, SlideRow] = {}
    encoders: dict[str, SlideRow] = {}
    beside: dict[tuple[str, str], SlideRow] = {}
    for row in rows:
        # Some file systems ignore letter case.
        key, encoder = row.slide_id.casefold(), (row.encoder or "").casefold()
        uses = ["/slide"] * bool(row.slide) + [encoder] * bool(row.features)
        rivals = [other for use in uses if (other := sources.setdefault((key, use), row)) is not row]
        first = slides.setdefault(key, row)
        if rivals or (first.slide_id, first.patient_id) != (row.slide_id, row.patient_id):
            place = (rivals or [first])[0].place
            yield row, f"duplicate slide_id '{row.slide_id}', also on {place}. Give each slide its own id."
        if row.site and row.patient_id and (other := sites.setdefault(row.patient_id, row)).site != row.site:
            sites_named = f"site '{row.site}' here and '{other.site}' on {other.place}"
            yield row, f"patient '{row.patient_id}' is at {sites_named}. Give each patient one site."
        if row.features and (other := encoders.setdefault(encoder, row)).encoder != row.encoder:
            yield row, f"encoder '{row.encoder}' is '{other.encoder}' on {other.place}. Spell it one way."
        for column in (column for column in BESIDE if getattr(row, column)):
            other = beside.setdefault((key, column), row)
            if getattr(other, column) != getattr(row, column):
                yield row, f"slide '{row.slide_id}' has other {column} on {other.place}. Give it one file."
