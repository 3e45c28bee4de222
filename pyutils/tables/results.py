"""The tables that describe the cohort. `docs/outputs.md` explains each column."""

import re
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from pyutils.tables.parquet import Kind, Provenance
from pyutils.task.files import written_whole

TEXT, COUNT, REAL, FLAG = pa.string(), pa.int64(), pa.float64(), pa.bool_()

SLIDES = Kind("slides", pa.schema({"slide_id": TEXT, "patient_id": TEXT, "site": TEXT, "left_out": TEXT}))
MATRIX = Kind("matrix", pa.schema({"patient_id": TEXT, "values": pa.list_(REAL)}))
CLINICAL = Kind("clinical", pa.schema({"patient_id": TEXT, "values": pa.list_(TEXT)}))
STATUS = Kind(
    "slide_status",
    pa.schema(
        {
            "slide_id": TEXT,
            "status": TEXT,
            "reason": TEXT,
            "mpp": REAL,
            "n_tiles": COUNT,
            "patient_id": TEXT,
            "site": TEXT,
            "mpp_source": TEXT,
            "n_dropped": COUNT,
            "warning": TEXT,
            "left_out": FLAG,
        }
    ),
)
# A variable of classes has a `level`, and any other a `value`.
KNOWN = Kind("known", pa.schema({"patient_id": TEXT, "name": TEXT, "level": TEXT, "value": REAL}))
PATIENTS = Kind(
    "patients",
    pa.schema(
        {
            "patient_id": TEXT,
            "included": FLAG,
            "reason": TEXT,
            "site": TEXT,
            "n_slides": COUNT,
            "has_expression": FLAG,
            "has_clinical": FLAG,
            "fold": COUNT,
        }
    ),
)
TARGETS = Kind("targets", pa.schema({"patient_id": TEXT, "target": TEXT, "value": REAL, "event": FLAG}))
PROGRAMMES = Kind(
    "programmes",
    pa.schema(
        {"target": TEXT, "included": FLAG, "reason": TEXT, "found": pa.list_(TEXT), "missing": pa.list_(TEXT)},
    ),
)
# The columns of a finished benchmark's models that say what each one predicts.
SAVED_TARGETS = Kind("models", pa.schema({"target": TEXT, "genes": pa.list_(TEXT), "classes": pa.list_(TEXT)}))
PATHWAYS = Kind("pathways", pa.schema({"pathway": TEXT, "genes": pa.list_(TEXT)}))
EXCLUSIONS = Kind("exclusions", pa.schema({"kind": TEXT, "id": TEXT, "scope": TEXT, "reason": TEXT}))
REPRESENTATION = Kind("representation", pa.schema({"patient_id": TEXT, "fold": COUNT, "embedding": pa.list_(REAL)}))
# GECKO writes it, and the atlas shows it.
CHART_CONCEPTS = Kind(
    "chart_concepts", pa.schema({"chart": TEXT, "rank": COUNT, "concept": TEXT, "class": TEXT, "z": REAL, "n": COUNT})
)

CONTROL = {"patient_id": TEXT, "family": TEXT, "name": TEXT, "value": REAL, "source": TEXT}
COVARIATES = Kind("covariates", pa.schema({**CONTROL, "slide_id": TEXT}))
CONTROLS = Kind("controls", pa.schema(CONTROL))
MEASUREMENTS = Kind("measurements", pa.schema({"slide_id": TEXT, "name": TEXT, "value": REAL}))
RNA_QUALITY = Kind(
    "rna_quality",
    pa.schema(
        {"sample_id": TEXT, "patient_id": TEXT, "depth": REAL, "genes_detected": COUNT, "correlation": REAL}
        | {"outlying": TEXT}
    ),
)
QUALITY = Kind(
    "slide_quality",
    pa.schema(
        {"slide_id": TEXT, "scanner": TEXT}
        | dict.fromkeys(("tissue_mm2", "focus", "pen", "folds", "haematoxylin", "eosin"), REAL)
    ),
)


# The cohort's mean tile of each tissue type, which can be an example of one of GECKO's concepts.
TYPE_MEANS = Kind("type_means", pa.schema({"type": TEXT, "embedding": pa.list_(pa.float32())}))


def write_with_tsv(kind: Kind, path: Path, rows: object, provenance: Provenance | None = None) -> None:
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
