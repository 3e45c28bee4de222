"""The tables that describe the cohort. `docs/outputs.md` explains each column."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, TypedDict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pyutils.tables.features import Recipe
from pyutils.tables.parquet import Provenance, Table
from pyutils.task.files import written_whole


@dataclass(frozen=True)
class ListedSlide:
    slide_id: str
    patient_id: str
    site: str | None = None
    left_out: str | None = None  # why


@dataclass(frozen=True, kw_only=True)
class SlideStatus:
    slide_id: str
    status: Literal["ok", "failed"]
    reason: str | None = None
    mpp: float | None = None
    n_tiles: int = 0
    patient_id: str
    site: str | None = None
    mpp_source: str | None = None
    n_dropped: int = 0
    warning: str | None = None
    left_out: bool = False


@dataclass(frozen=True)
class Measurement:
    slide_id: str
    name: str
    value: float


@dataclass(frozen=True)
class SlideQuality:
    slide_id: str
    scanner: str | None = None
    tissue_mm2: float | None = None
    focus: float | None = None
    pen: float | None = None
    folds: float | None = None
    haematoxylin: float | None = None
    eosin: float | None = None


@dataclass(frozen=True, kw_only=True)
class Patient:
    patient_id: str
    included: bool
    reason: str | None = None
    site: str | None = None
    n_slides: int = 0
    has_expression: bool = False
    has_clinical: bool = False
    fold: int | None = None


@dataclass(frozen=True)
class TargetValue:
    patient_id: str
    target: str
    value: float | None
    event: bool | None = None  # where the value is a time


@dataclass(frozen=True, kw_only=True)
class Programme:
    """What became of one gene set or clinical column. `reason` says why it is no target."""

    target: str
    included: bool
    reason: str | None
    found: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class SavedTarget:
    """The columns of a finished benchmark's models that say what each one predicts."""

    target: str
    genes: list[str] | None
    classes: list[str] | None = None
    kind: str | None = None


@dataclass(frozen=True)
class Pathway:
    pathway: str
    genes: list[str]


@dataclass(frozen=True)
class KnownValue:
    """A variable of classes has a `level`, and any other a `value`."""

    patient_id: str
    name: str
    level: str | None = None
    value: float | None = None


@dataclass(frozen=True)
class Control:
    patient_id: str
    family: str
    name: str
    value: float
    source: str


@dataclass(frozen=True)
class Covariate(Control):
    slide_id: str | None


@dataclass(frozen=True)
class RnaQuality:
    sample_id: str
    patient_id: str
    depth: float | None
    genes_detected: int
    correlation: float | None
    outlying: str | None


@dataclass(frozen=True)
class Exclusion:
    """Something left out: what kind of thing, which one, from what, and why."""

    kind: str
    id: str
    scope: str
    reason: str


@dataclass(frozen=True)
class PatientNumbers:
    patient_id: str
    values: np.ndarray


@dataclass(frozen=True)
class PatientEmbedding:
    patient_id: str
    fold: int | None  # for which it was learned
    embedding: np.ndarray


@dataclass(frozen=True)
class ChartConcept:
    """GECKO writes it, and the atlas shows it."""

    chart: str
    rank: int
    concept: str
    class_: str
    z: float
    n: int


@dataclass(frozen=True)
class TypeMean:
    """The cohort's mean tile of a tissue type, which can be an example of one of GECKO's concepts."""

    type: str
    embedding: Annotated[np.ndarray, pa.list_(pa.float32())]


SLIDES = Table("slides", ListedSlide)
STATUS = Table("slide_status", SlideStatus)
MEASUREMENTS = Table("measurements", Measurement)
QUALITY = Table("slide_quality", SlideQuality)
PATIENTS = Table("patients", Patient)
TARGETS = Table("targets", TargetValue)
PROGRAMMES = Table("programmes", Programme)
SAVED_TARGETS = Table("models", SavedTarget)
PATHWAYS = Table("pathways", Pathway)
KNOWN = Table("known", KnownValue)
CONTROLS = Table("controls", Control)
COVARIATES = Table("covariates", Covariate)
RNA_QUALITY = Table("rna_quality", RnaQuality)
EXCLUSIONS = Table("exclusions", Exclusion)
MATRIX = Table("matrix", PatientNumbers)
REPRESENTATION = Table("representation", PatientEmbedding)
CHART_CONCEPTS = Table("chart_concepts", ChartConcept)
TYPE_MEANS = Table("type_means", TypeMean)


@dataclass(frozen=True)
class StatusStamp:
    """Of `SLIDES` and `STATUS`."""

    simulated: bool


@dataclass(frozen=True)
class CohortStamp(StatusStamp):
    """Of `PATIENTS` and `CONTROLS`, which must not change with a table that the atlas and GECKO do not use."""

    seed: int


@dataclass(frozen=True)
class InputsStamp(CohortStamp):
    """Of `EXCLUSIONS` and `RNA_QUALITY`."""

    inputs: dict[str, dict[str, str]]  # by parameter: the `file` and its `sha256`


@dataclass(frozen=True)
class TargetsStamp(InputsStamp):
    """Of `TARGETS` and `PROGRAMMES`."""

    genes: dict[str, list[str]]  # of each programme
    classes: dict[str, list[str]]
    survival: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class KnownStamp(InputsStamp):
    """Of `KNOWN`."""

    known_for: dict[str, list[str]]  # by target, and under "" for single genes
    restated: dict[str, list[str]]  # those of them that only say the target again
    twins: list[list[str]]  # pairs of patients whose slides are nearly identical
    fixed_folds: bool


class RepresentationStamp(TypedDict, total=False):
    """Of `REPRESENTATION`. Each has the first three."""

    features: str
    pooling: str
    recipe: Recipe
    seed: int
    simulated: bool
    skipped: str  # why it has no rows
    fingerprints: dict[str, str]
    matches: dict[str, list[str]]
    twins: list[list[str]]
    sample_reliability: float
    with_genes: bool
    tissue_type: str


def write_with_tsv(kind: Table[Any], path: Path, rows: object, provenance: Provenance | None = None) -> None:
    """Write a table that people open by hand: Parquet, and a TSV beside it."""
    table = kind.table(rows)
    kind.write(path, table, provenance)
    write_tsv(path.with_suffix(".tsv"), table)


def write_tsv(path: Path, table: pa.Table) -> None:
    header = _tsv_cells(pa.array(table.column_names, pa.string())).to_pylist()
    with written_whole(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        file.write("\t".join(header) + "\n")
        for batch in table.to_batches(100_000):
            lines = pc.binary_join_element_wise(*map(_tsv_cells, batch.columns), "\t")
            file.writelines(f"{line}\n" for line in lines.to_pylist())


def _tsv_cells(column: pa.Array) -> pa.Array:
    """As text. Arrow's own writer would quote every text, and write 1.0 as 1."""
    if pa.types.is_boolean(column.type):
        return pc.if_else(column, "True", "False").fill_null("")
    if pa.types.is_floating(column.type):
        text = column.cast(pa.string())
        return pc.if_else(
            pc.utf8_is_digit(pc.utf8_ltrim(text, "-")), pc.binary_join_element_wise(text, ".0", ""), text
        ).fill_null("")
    if pa.types.is_integer(column.type) or pa.types.is_null(column.type):
        return column.cast(pa.string()).fill_null("")
    texts = (
        pc.binary_join(column, ",") if pa.types.is_list(column.type) else column.cast(pa.string())
    ).dictionary_encode()
    return pa.array(map(_tsv_text, texts.dictionary.to_pylist()), pa.string()).take(texts.indices).fill_null("")


def _tsv_text(text: str) -> str:
    # A spreadsheet would run such text as a formula.
    text = f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text
    return '"{}"'.format(text.replace('"', '""')) if re.search(r'["\t\r\n]', text) else text
