"""GECKO's tables. `docs/outputs.md` explains each column."""

import pyarrow as pa

from pyutils.tables.parquet import Kind, Row
from pyutils.tables.results import COUNT, FLAG, REAL, TEXT
from pyutils.tables.table_set import TableSet

# Rows by the name of their table.
Tables = dict[str, list[Row]]
# Who is trained on and who is tested in one fold. `label` is null for a patient who is in no evaluation.
SPLIT = Kind("gecko_split", pa.schema({"slide_id": TEXT, "patient_id": TEXT, "train": FLAG, "label": TEXT}))

CELL = {"method": TEXT, "embedding": TEXT, "shots": COUNT}
INTERVAL = {"ci_low": REAL, "ci_high": REAL}
GECKO_TABLES = TableSet(
    "gecko_",
    {
        "metrics": {**CELL, "fold": COUNT, "auc": REAL, **INTERVAL, "auc_sd": REAL, "n": COUNT, "fewest_labels": COUNT}
        | {"examples": COUNT, "auc_micro": REAL, "auc_micro_constant": REAL, "reason": TEXT},
        "summary": {**CELL, "auc": REAL, **INTERVAL, "auc_sd": REAL, "folds": COUNT, "fewest_labels": COUNT}
        | {"examples": COUNT, "against": TEXT, "gain": REAL, "gain_low": REAL, "gain_high": REAL},
        "contrasts": {**CELL, "against": TEXT, "gain": REAL, "gain_low": REAL, "gain_high": REAL},
        "class_auc": {**CELL, "class": TEXT, "auc": REAL},
        "predictions": {**CELL, "fold": COUNT, "repeat": COUNT, "fewest_labels": COUNT, "patient_id": TEXT}
        | {"label": TEXT, "scores": pa.list_(REAL)},
        "concept_accuracy": {"method": TEXT, "fold": COUNT, "measure": TEXT, "top": COUNT, "accuracy": REAL}
        | {"chance": REAL},
        "concepts": {"concept": TEXT, "class": TEXT, "text": TEXT, "examples": COUNT},
        "folds": {"patient_id": TEXT, "slide_id": TEXT, "fold": COUNT, "label": TEXT},
        "scores": {"method": TEXT, "patient_id": TEXT, "class": TEXT, "score": REAL},
        "slide_concepts": {"slide_id": TEXT, "patient_id": TEXT, "concept": TEXT, "class": TEXT, "value": REAL}
        | {"weight": REAL, "method": TEXT},
        "top_tiles": {"slide_id": TEXT, "rank": COUNT, "x": COUNT, "y": COUNT, "row": COUNT, "attention": REAL}
        | {"concept": TEXT, "class": TEXT, "method": TEXT},
        "calls": {"slide_id": TEXT, "patient_id": TEXT, "call": TEXT, "score": REAL, "runner_up": REAL, "tiles": COUNT}
        | {"agreeing": COUNT, "method": TEXT},
        "leads": {"fold": COUNT, "method": TEXT, "embedding": TEXT, "n": COUNT, "auc": REAL, "gain": REAL}
        | {"gain_low": REAL, "chosen": FLAG},
        "attention_tests": {"method": TEXT, "n": COUNT, "passed": FLAG, "p": REAL, "p_holm": REAL}
        | {measure + ending: REAL for measure in ("auc", "error") for ending in ("", "_shuffled", "_mean")},
        "attention": {
            "slide_id": TEXT,
            "x": pa.list_(COUNT),
            "y": pa.list_(COUNT),
            "attention": pa.list_(pa.float32()),
            "method": TEXT,
        },
        "training": {"method": TEXT, "split": TEXT, "epoch": COUNT, "slides": COUNT, "loss": REAL, "retrieval": REAL}
        | {"on_top_k": REAL, "peak_attention": REAL, "smooth_rank": REAL},
        "notes": {"what": TEXT, "status": TEXT, "reason": TEXT},
        "exclusions": {"kind": TEXT, "id": TEXT, "scope": TEXT, "reason": TEXT},
    },
    parquet_only=("predictions", "attention"),
)
# The tables that describe each slide by one method's attention.
MAPS = ("attention", "top_tiles", "slide_concepts", "calls")
CHECKPOINT = "gecko_checkpoint"
