"""The benchmark's tables. `docs/outputs.md` explains each column."""

import io
import zipfile
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import feather

from pyutils.tables.parquet import Kind, Provenance, Row
from pyutils.tables.results import COUNT, FLAG, REAL, TEXT, write_with_tsv

# The rows of some of the tables below, by the table's name.
Findings = defaultdict[str, list[Row]]
# The same as Arrow has them, which is far quicker for the rows by patient.
Tables = dict[str, pa.Table]

CELL = {"target": TEXT, "features": TEXT, "pooling": TEXT, "model": TEXT, "split": TEXT}
INTERVAL = {"ci_low": REAL, "ci_high": REAL}
SCORE = {"n": COUNT, "rho": REAL, **INTERVAL, "p": REAL, "p_holm": REAL, "p_at_floor": FLAG}
PAIR = {"target": TEXT, "features": TEXT}
AREA = {"auc": REAL, "auc_low": REAL, "auc_high": REAL}
MEASURES = {"kind": TEXT, **AREA, "c_index": REAL, "c_low": REAL, "c_high": REAL}
ANY_MEASURE = {"rho": REAL, **INTERVAL, **AREA, "c_index": REAL, "c_low": REAL, "c_high": REAL}
TESTED = {"q": REAL, "statistic": REAL}
GENE = {"gene": TEXT, "features": TEXT}
# The genes' tests, which have the controls of the gates in their order, and the endings of their columns.
GENE_TESTS = {"plain": "", "technical": "_technical", "known": "_known", "adjusted": "_adjusted"}
GENE_TEST = {"rho": REAL, "p": REAL, "q": REAL}
OUTCOME = {"class": TEXT, "event": FLAG}
TWO_CLASSES = {
    "positive": TEXT,
    **dict.fromkeys(("prevalence", "average_precision", "sensitivity", "specificity"), REAL),
}
# The measures, from the one that readers expect first, and how the columns of their intervals start.
LIMITS = {"c_index": "c", "auc": "auc", "rho": "ci"}

COLUMNS = {
    "scores": {
        **CELL,
        **SCORE,
        "permutations": COUNT,
        "null_mean": REAL,
        "null_q95": REAL,
        "reason": TEXT,
        "role": TEXT,
        "auc": REAL,
        "rho_min": REAL,
        "rho_max": REAL,
        **TESTED,
        **MEASURES,
        **TWO_CLASSES,
    },
    "model_scores": {**PAIR, "split": TEXT, "encoders": pa.list_(TEXT), **SCORE, "permutations": COUNT, **TESTED}
    | {**MEASURES, **TWO_CLASSES, "follows_site": FLAG, "reason": TEXT},
    "model_predictions": {**PAIR, "patient_id": TEXT, "observed": REAL, "predicted": REAL, **OUTCOME},
    "nulls": {**CELL, "rho": pa.list_(REAL)},
    "predictions": {**CELL, "patient_id": TEXT, "fold": COUNT, "observed": REAL, "predicted": REAL, **OUTCOME},
    "comparisons": {**PAIR, "against": TEXT, "n": COUNT, "rho": REAL, "rho_against": REAL, "difference": REAL}
    | {**INTERVAL, "p": REAL, "p_holm": REAL, "q": REAL},
    "adjusted": {**PAIR, "gate": COUNT, "given": TEXT, **SCORE, "fall": REAL, "fall_low": REAL, "fall_high": REAL}
    | {"components": COUNT, "reason": TEXT, **TESTED, "measurements": COUNT}
    | dict.fromkeys(("rho_before", "controls", "controls_low", "controls_high"), REAL),
    "adjusted_nulls": {**PAIR, "gate": COUNT, "rho": pa.list_(REAL)},
    "verdicts": {"target": TEXT, "verdict": TEXT, "explanation": TEXT, "features": TEXT}
    | {"p_plain": REAL, "p_technical": REAL, "p_composition": REAL, "reliability": REAL}
    | {"p_corrected": REAL, "strongest_control": TEXT, "rho_control": REAL}
    | dict.fromkeys(("q_plain", "q_technical", "q_composition", "q_corrected"), REAL)
    | dict.fromkeys(("p_known", "q_known", "ceiling", "reliability_assumed"), REAL)
    | {"predicted": FLAG, "lead_is_lost": FLAG, "n": COUNT, "rho": REAL, "auc": REAL, "c_index": REAL}
    | {"encoders": pa.list_(TEXT), "adds_to": pa.list_(TEXT), "stopped_by": pa.list_(TEXT)},
    "ceilings": {**PAIR, "n": COUNT}
    | dict.fromkeys(("rho", "rho_controls", "agreement", "reliability", "ceiling", "p"), REAL)
    | {"rho_unseen_sites": REAL, "rho_controls_unseen_sites": REAL},
    "known": {**PAIR, "model": TEXT, "known": pa.list_(TEXT), "n": COUNT, **ANY_MEASURE},
    "strata": {**PAIR, "by": TEXT, "level": TEXT, "n": COUNT, **ANY_MEASURE},
    "carriers": {**PAIR, "carrier": TEXT, "family": TEXT, "share": REAL, **INTERVAL, "direction": COUNT}
    | {"class": TEXT, "n": COUNT},
    "classes": {**PAIR, "class": TEXT, "n": COUNT, **AREA, "p": REAL},
    "survival": {**PAIR, "covariates": pa.list_(TEXT), "within_sites": FLAG, "events": COUNT}
    | {f"{name}{end}": REAL for name in ("c_slides", "c_clinical", "c_both", "gain") for end in ("", "_low", "_high")}
    | {**SCORE, "q": REAL, "reason": TEXT},
    "risk_groups": {**PAIR, "tertile": COUNT, "time": REAL, "survival": REAL, "at_risk": COUNT},
    "best_encoders": {**PAIR, "rho": REAL, "p": REAL, "p_holm": REAL, "tied_with": pa.list_(TEXT), "reason": TEXT},
    "site_prediction": {"features": TEXT, "n": COUNT, "sites": COUNT, "accuracy": REAL}
    | {"balanced_accuracy": REAL, "largest_site": REAL},
    "decoders": {"cells": COUNT, "n": COUNT, "ridge": REAL, "graph": REAL, "difference": REAL, **INTERVAL}
    | {"ridge_wins": COUNT},
    "tile_budgets": {**PAIR, "tiles": COUNT, "n": COUNT, "rho": REAL, "rho_min": REAL, "rho_max": REAL}
    | {"pc1_agreement": REAL},
    "models": {**PAIR, "penalty": REAL, "intercept": REAL, "weights": pa.list_(REAL), "median": pa.list_(REAL)}
    | {"recipe": TEXT, "genes": pa.list_(TEXT), "classes": pa.list_(TEXT), "class": TEXT, "kind": TEXT},
    "fitted": {**PAIR, "patient_id": TEXT, "predicted": REAL, "class": TEXT},
    "skipped": {"what": TEXT, "reason": TEXT},
    "applied_predictions": {**PAIR, "patient_id": TEXT, "predicted": REAL, "observed": REAL, "in_training": FLAG}
    | OUTCOME,
    "applied_scores": {**PAIR, **SCORE, "auc": REAL, "reason": TEXT, **TESTED, **MEASURES},
    "genes": GENE
    | {f"{name}{end}": kind for end in GENE_TESTS.values() for name, kind in GENE_TEST.items()}
    | {"rho_unseen_sites": REAL, "symbol": TEXT, "reason": TEXT},
    "gene_tests": {"features": TEXT, "test": TEXT, "given": TEXT, "n": COUNT, "permutations": COUNT, "reason": TEXT},
    "gene_pathways": {"pathway": TEXT, "features": TEXT, "test": TEXT, "genes": COUNT, "predictable": COUNT}
    | {"expected": REAL, "median_rho": REAL, "p": REAL, "q": REAL},
    "applied_genes": {**GENE, "n": COUNT, **GENE_TEST, "symbol": TEXT, "reason": TEXT},
}
TABLES = {name: Kind(name, pa.schema(columns)) for name, columns in COLUMNS.items()}
NULLS = ("nulls", "adjusted_nulls")
NOT_FOR_READING = (*NULLS, "models")


def measure_of(score: Row) -> str:
    """The column with the one number that its readers expect."""
    return next(name for name in LIMITS if score.get(name) is not None)


def findings(*parts: Findings) -> Findings:
    """The rows of all `parts` together."""
    merged: Findings = defaultdict(list)
    for part in parts:
        for name, rows in part.items():
            merged[name] += rows
    return merged


def by_target(found: Findings, *tables: str) -> defaultdict[str, Findings]:
    """The rows of those tables, for each target."""
    split: defaultdict[str, Findings] = defaultdict(findings)
    for table in tables:
        for row in found[table]:
            split[row["target"]][table].append(row)
    return split


def as_tables(found: Findings) -> Tables:
    return {name: TABLES[name].table(rows) for name, rows in found.items() if rows}


def as_findings(tables: Tables) -> Findings:
    found = findings()
    for name, table in tables.items():
        found[name] = _null_rows(table) if name in NULLS else table.to_pylist()
    return found


def _null_rows(table: pa.Table) -> list[Row]:
    nulls = (null.values.to_numpy() for null in table["rho"])
    return [row | {"rho": null} for row, null in zip(table.drop_columns("rho").to_pylist(), nulls, strict=True)]


def joined(parts: Iterable[Tables]) -> Tables:
    pieces = defaultdict(list)
    for part in parts:
        for name, table in part.items():
            pieces[name].append(table.replace_schema_metadata())
    return {name: pa.concat_tables(own) for name, own in pieces.items()}


def packed(tables: Tables) -> bytes:
    """As one zip of Arrow files."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, table in tables.items():
            with archive.open(name, "w") as file:
                feather.write_feather(table, file, compression="lz4")
    return buffer.getvalue()


def unpacked(content: bytes) -> Tables:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: feather.read_table(pa.BufferReader(archive.read(name))) for name in archive.namelist()}


def write_tables(tables: Tables, folder: Path, provenance: Provenance, *, tsv: bool = False) -> None:
    """One file for each, sorted by its leading text columns."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        keys = [(column, "ascending") for column, kind in COLUMNS[name].items() if kind == TEXT][:6]
        keys += [("gate", "ascending")] * ("gate" in COLUMNS[name])
        filled = pa.table({key: table[key].fill_null("" if key != "gate" else 0) for key, _ in keys})
        ordered = table.take(pc.sort_indices(filled, keys)) if keys else table
        write = write_with_tsv if tsv and name not in NOT_FOR_READING else Kind.write
        write(TABLES[name], folder / f"{name}.parquet", ordered, provenance)


def write_findings(found: Findings, folder: Path, provenance: Provenance, *, tsv: bool = False) -> None:
    write_tables({name: TABLES[name].table(rows) for name, rows in found.items()}, folder, provenance, tsv=tsv)


def read_tables(folder: Path, *, without: Collection[str] = ()) -> Tables:
    paths = {name: folder / f"{name}.parquet" for name in TABLES if name not in without}
    return {name: TABLES[name].read(path) for name, path in paths.items() if path.exists()}


def read_findings(folder: Path, *, without: Collection[str] = ()) -> Findings:
    return as_findings(read_tables(folder, without=without))
