"""Everything that can be known from the user's tables before a slide is opened."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from pyutils.cohort.samples import SCALE_NOTES, Exclusion, patient_clinical, patient_expression, tumour_samples
from pyutils.cohort.targets import MIN_PATIENTS, programme_scores
from pyutils.tables.barcodes import FIRST_NON_TUMOUR, patient_of, sample_type_of, site_of
from pyutils.tables.clinical import read_clinical
from pyutils.tables.expression import read_expression
from pyutils.tables.gmt import read_gmt
from pyutils.tables.samplesheet import SlideRow, read_samplesheet
from pyutils.task.errors import InputError, examples


@dataclass
class Inputs:
    """The tables as read, with all of their problems. A table that was not given, or is unreadable, is None."""

    rows: list[SlideRow] = field(default_factory=list)
    expression: pd.DataFrame | None = None
    expression_scale: str | None = None
    clinical: pd.DataFrame | None = None
    gene_sets: dict[str, list[str]] | None = None
    targets: list[str] = field(default_factory=list)
    exclusions: list[Exclusion] = field(default_factory=list)
    digests: dict[str, dict[str, str]] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @contextmanager
    def checking(self) -> Iterator[None]:
        """Note a problem and go on, so that the user hears of all of them at once."""
        try:
            yield
        except InputError as error:
            self.problems += error.problems


def read_inputs(
    *, samplesheet: Path, expression: Path | None, clinical: Path | None, programmes: Path | None, expression_scale: str
) -> Inputs:
    """Read and match the tables. With `programmes`, also check that the benchmark can run on them."""
    inputs = Inputs()
    given = {"input": samplesheet, "expression": expression, "clinical": clinical, "programmes": programmes}
    inputs.digests = {name: {"file": path.name, "sha256": _sha256(path)} for name, path in given.items() if path}

    with inputs.checking():
        inputs.rows, inputs.problems = read_samplesheet(samplesheet)
        inputs.warnings += _barcode_warnings(inputs.rows)
    patients = {row.patient_id for row in inputs.rows if row.patient_id}
    if expression and patients:
        with inputs.checking():
            samples, excluded = tumour_samples(read_expression(expression, patients=patients), scope="expression")
            inputs.expression, scale = patient_expression(samples, scale=expression_scale, name=expression.name)
            inputs.expression_scale = SCALE_NOTES[scale]
            inputs.exclusions += excluded
    if clinical:
        with inputs.checking():
            samples, excluded = tumour_samples(read_clinical(clinical), scope="clinical")
            inputs.clinical = patient_clinical(samples, name=clinical.name)
            inputs.exclusions += excluded
            if patients and patients.isdisjoint(inputs.clinical.index):
                raise InputError(
                    f"{clinical.name} and the samplesheet share no patient. It has {examples(inputs.clinical.index)}; "
                    f"the samplesheet has {examples(sorted(patients))}. Use the same ids in both."
                )
    if programmes:
        with inputs.checking():
            inputs.gene_sets = read_gmt(programmes)
        with inputs.checking():
            _check_benchmark(inputs, patients)
    return inputs


def _check_benchmark(inputs: Inputs, patients: set[str]) -> None:
    if inputs.expression is None or inputs.gene_sets is None:
        return
    table, gmt = (inputs.digests[name]["file"] for name in ("expression", "programmes"))
    matched = inputs.expression[inputs.expression.index.isin(patients)]
    if len(matched) < MIN_PATIENTS:
        raise InputError(
            f"{table} and the samplesheet share {len(matched)} patients with a tumour sample, and the benchmark needs "
            f"{MIN_PATIENTS}. Check that both use the same ids, or set --analyses none to get features alone."
        )
    programmes = programme_scores(matched, inputs.gene_sets).programmes
    inputs.targets = [programme.target for programme in programmes if not programme.reason]
    refused = [f"'{programme.target}': {programme.reason}" for programme in programmes if programme.reason]
    if not inputs.targets:
        raise InputError(
            f"{gmt}: no programme can be scored ({examples(refused, 2)}). {table} names its genes like "
            f"{examples(matched.columns)}. Give --programmes a GMT file that uses those names."
        )
    inputs.warnings += [f"Programme {refusal}. It is left out." for refusal in refused]


def _barcode_warnings(rows: list[SlideRow]) -> Iterator[str]:
    barcodes = [row for row in rows if site_of(row.slide_id)]
    if other := [
        row.slide_id for row in barcodes if site_of(row.patient_id) and patient_of(row.slide_id) != row.patient_id
    ]:
        yield f"These slides' barcodes name another patient than their patient_id, which is used: {examples(other)}."
    if normal := list(Counter(row.slide_id for row in barcodes if sample_type_of(row.slide_id) >= FIRST_NON_TUMOUR)):
        yield f"By their barcodes these slides are not tumour, yet they are pooled with the rest: {examples(normal)}."


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
