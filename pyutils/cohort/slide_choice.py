"""Which slides --input names, and which of them belong in one cohort."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path, PurePosixPath

from pyutils.cohort.options import SlideOptions
from pyutils.readers.barcodes import is_tumour, patient_of, preparation_of, sample_type_of, site_of
from pyutils.readers.binary import PARQUET
from pyutils.readers.delimited import Sheet, column_key, open_sheet
from pyutils.readers.embeddings import (
    DESCRIBING,
    Embeddings,
    numbered_columns,
    read_embedding_table,
    read_h5ad,
    read_vector_column,
)
from pyutils.readers.numbers import NUMBER
from pyutils.readers.samplesheet import COLUMNS, SlideRow, read_samplesheet, row_problems
from pyutils.readers.slide_files import listed_rows, manifest_rows, unlisted_warnings
from pyutils.readers.text import UTF8
from pyutils.task.errors import InputError, examples

# The workflow writes the paths in a folder or glob into a file of this name.
LISTING = "files.json"


@dataclass
class SlideInput:
    rows: list[SlideRow]
    problems: list[str]
    warnings: list[str] = field(default_factory=list)
    embeddings: Embeddings | None = None


def read_slides(path: Path, options: SlideOptions, *, encoding: str = UTF8) -> SlideInput:
    """From a listing, a GDC manifest, a samplesheet or a table of embeddings."""
    slides = _read(path, options, encoding)
    rows = [replace(row, mpp=row.mpp or options.mpp) for row in slides.rows]
    if sites := {patient_of(patient): site for patient, site in options.sites.items()}:
        if sites.keys().isdisjoint(patients := [row.patient_id for row in rows]):
            raise InputError(
                f"sites has {examples(list(sites))}, and the embeddings {examples(patients)}. Index both by patient."
            )
        rows = [replace(row, site=sites.get(row.patient_id, row.site)) for row in rows]
    return replace(slides, rows=rows, warnings=[*slides.warnings, *_barcode_warnings(rows)])


def _read(path: Path, options: SlideOptions, encoding: str) -> SlideInput:
    if path.name == LISTING:
        rows = listed_rows(listing := json.loads(path.read_bytes()), options)
        return SlideInput(rows, row_problems(rows, "--input"), [*unlisted_warnings(listing), *_alone(rows, options)])
    if path.suffix.lower() == ".h5ad":
        return _embedded(read_h5ad(path, options), path, options)
    if path.name.lower().endswith(PARQUET) and (table := read_vector_column(path, options)):
        return _embedded(table, path, options)
    try:
        sheet = open_sheet(path, keys=("slide_id", "patient_id", "filename", "file_name"), encoding=encoding)
    except InputError:
        # A table of embeddings may have its ids in a first column of any name.
        if not (embeddings := _as_embeddings(open_sheet(path, encoding=encoding))):
            raise
        return _embedded(read_embedding_table(embeddings, options), path, options)
    has_files = sheet.column("slide_id") is not None and sheet.column("slide", "features") is not None
    is_manifest = (
        sheet.column("slide_id", "slide", "features") is None and sheet.column("filename", "file_name") is not None
    )
    if not has_files and (numbered_columns(sheet.header) or not is_manifest) and (embeddings := _as_embeddings(sheet)):
        return _embedded(read_embedding_table(embeddings, options), path, options)
    if is_manifest:
        rows = manifest_rows(sheet, options)
        warnings = list(_alone(rows, options))
        if sheet.column("size") is not None and (unsized := [row.place for row in rows if row.size is None]):
            warnings.append(
                f"{path.name}, {examples(unsized)}: the size is no plain number, so a slide that was cut short may "
                "pass. Give the manifest as it was downloaded."
            )
        return SlideInput(rows, row_problems(rows, path.name), warnings)
    rows, problems = read_samplesheet(path, encoding=encoding)
    if options.patient_pattern or options.site_pattern or options.imported_as:
        problems.append(
            f"--patient_pattern, --site_pattern and --imported_as are for a folder, glob or manifest, and "
            f"{path.name} is a samplesheet. Leave them out, and give its columns."
        )
    return SlideInput(rows, problems)


def _as_embeddings(sheet: Sheet) -> Sheet | None:
    """The sheet, if it has numbered columns, or if most of those that no samplesheet has hold numbers."""
    first, described = list(islice(sheet.rows, 1)), {*COLUMNS, *DESCRIBING}
    pairs = (pair for row in first for pair in zip(sheet.header[1:], row.cells[1:], strict=True))
    numbers = [bool(NUMBER.fullmatch(cell)) for name, cell in pairs if column_key(name) not in described]
    fits = numbered_columns(sheet.header) or 2 * sum(numbers) > len(numbers)
    return replace(sheet, rows=chain(first, sheet.rows)) if fits else None


def _embedded(table: Embeddings, path: Path, options: SlideOptions) -> SlideInput:
    warnings = [*table.warnings, *(_alone(table.rows, options, "rows") if table.unnamed else ())]
    return SlideInput(table.rows, row_problems(table.rows, path.name), warnings, table)


def _alone(rows: list[SlideRow], options: SlideOptions, what: str = "files") -> Iterator[str]:
    if not options.patient_pattern and (alone := [row.patient_id for row in rows if not site_of(row.patient_id)]):
        yield (
            f"Each of these {what} is taken for a patient of that name: {examples(alone)}. If a patient has "
            "several, say which part of the name is theirs with --patient_pattern."
        )


def left_out(rows: list[SlideRow], options: SlideOptions) -> dict[str, str]:
    """The reason for each slide that its barcode or its kind of tissue keeps out of the cohort."""
    barcodes = {row.slide_id: _barcode(row) for row in rows}
    reasons = {}
    if not options.normal_slides:
        for slide, barcode in barcodes.items():
            if not is_tumour(barcode):
                reasons[slide] = f"not a tumour (TCGA sample type {sample_type_of(barcode)}); --normal_slides keeps it"
        by_sheet = "normal tissue by the samplesheet; --normal_slides keeps it"
        reasons |= {row.slide_id: by_sheet for row in rows if row.normal}
    kinds = {slide: preparation_of(barcode) for slide, barcode in barcodes.items() if slide not in reasons}
    wanted = options.sections
    if wanted == "auto":
        wanted = "diagnostic" if "diagnostic" in kinds.values() else "both"
    return reasons | {
        slide: f"a {kind} section among {wanted} ones; --sections both keeps it"
        for slide, kind in kinds.items()
        if kind and wanted not in (kind, "both")
    }


def _barcode(row: SlideRow) -> str:
    """The file's name serves where the slide's id does not say what it is."""
    name = PurePosixPath(row.slide or row.features or "").name
    return name if site_of(name) and not preparation_of(row.slide_id) else row.slide_id


def _barcode_warnings(rows: list[SlideRow]) -> Iterator[str]:
    barcodes = {row.slide_id: row.patient_id for row in rows if site_of(row.slide_id)}
    if other := [slide for slide, patient in barcodes.items() if site_of(patient) and patient_of(slide) != patient]:
        yield f"These slides' barcodes name another patient than their patient_id, which is used: {examples(other)}."
