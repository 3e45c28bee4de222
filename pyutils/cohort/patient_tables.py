"""A clinical or signature table as one row for each patient."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

from pyutils.cohort.samples import tumour_samples
from pyutils.readers.barcodes import patient_of
from pyutils.readers.delimited import column_key
from pyutils.readers.records import PART_COLUMNS, TISSUE_COLUMNS, Records, as_cells, is_normal, read_records
from pyutils.readers.sample_names import as_r_names
from pyutils.readers.text import UTF8
from pyutils.tables.results import Exclusion
from pyutils.task.errors import InputError, examples

# The GDC's columns that say which diagnosis is the primary one, in order of trust.
PRIMARY = {"diagnosis_is_primary_disease": "true", "classification_of_tumor": "primary"}


def patient_records(
    path: Path, patients: Collection[str], *, scope: str, encoding: str = UTF8
) -> tuple[Records, list[Exclusion]]:
    """A table's tumour rows by patient, of whom some must be among `patients`.

    Rows for several of a patient's samples or files are merged. A value on which they disagree is missing.
    """
    records = _primary_diagnoses(read_records(path, parts=PART_COLUMNS, patients=patients, encoding=encoding))
    tissues = records.cells[[name for name in records.cells if column_key(name) in TISSUE_COLUMNS]]
    normal = tissues.map(lambda cell: is_normal(cell or "")).any(axis=1).to_numpy()
    samples, excluded = tumour_samples(records.cells[~normal], scope=scope, normal=records.cells.index[normal])
    cells = unmerged = samples.rename(index=patient_of)
    if not cells.index.is_unique:
        groups = cells.groupby(level=0)
        conflict = groups.nunique() > 1
        cells = as_cells(groups.first().mask(conflict))
        excluded += [
            Exclusion("value", patient, scope, f"the patient's rows disagree on '{name}'")
            for name in cells
            if column_key(name) not in PART_COLUMNS
            for patient in cells.index[conflict[name]]
        ]
    check_ids(path.name, cells.index, patients)
    lines = {patient_of(sample): records.lines[sample] for sample in samples.index}
    return replace(records, cells=cells, lines=lines, unmerged=unmerged), excluded


def _primary_diagnoses(records: Records) -> Records:
    """The GDC has rows for recurrences and other cancers too. Their age, stage and treatments are left out."""
    flags = [
        records.cells[name].map(lambda cell, word=word: cell and cell.casefold() == word)
        for column, word in PRIMARY.items()
        for name in records.find([f"diagnoses_{column}"])
        if records.cells[name].notna().any()
    ]
    if not flags:
        return records
    primary, cells = flags[0].eq(True), records.cells.copy()
    other = ~primary & (flags[0].eq(False) | primary.groupby(level=0).transform("any"))
    of_diagnosis = [name for key, name in records.named.items() if key.startswith(("diagnoses_", "treatments_"))]
    cells.loc[other.to_numpy(), of_diagnosis] = None
    return replace(records, cells=cells)


def check_ids(file: str, ids: Iterable[str], patients: Collection[str]) -> None:
    """Some must be among `patients`, and none may miss one only by what a spreadsheet or R does to ids."""

    def loose(identifier: str) -> str:
        return as_r_names(identifier.removesuffix(".0").lstrip("0")).casefold()

    in_file = set(ids)
    if patients and in_file.isdisjoint(patients):
        raise InputError(
            f"{file} and the samplesheet share no patient. It has {examples(sorted(in_file))}; "
            f"the samplesheet has {examples(sorted(patients))}. Use the same ids in both."
        )
    unmatched = {loose(patient): patient for patient in patients if patient not in in_file}
    near = [name for name in sorted(in_file.difference(patients)) if loose(name) in unmatched]
    if close := [f"'{name}' for '{unmatched[loose(name)]}'" for name in near]:
        raise InputError(
            f"{file}: some ids differ from the samplesheet's only in leading zeros, a decimal, letter case or R's "
            f"renaming: {examples(close)}. If they are the same patients, spell them alike, as text."
        )
