"""The predictions of STAMP, CLAM, slideflow and histosignal, each turned into one layout.

There the truth is in a column such as `ER`, its prediction in `P_ER`, and the score of a class in `ER_<class>`.
The risk for survival is in `P_<time>:<event>`.
"""

import re
from dataclasses import replace
from pathlib import Path

import pandas as pd

from pyutils.readers.delimited import column_key, open_sheet
from pyutils.readers.records import PART_COLUMNS, PATIENT_COLUMNS, Records, as_cells, read_records
from pyutils.readers.spelling import classes_of
from pyutils.readers.text import UTF8
from pyutils.task.errors import InputError, examples

# What those tools call the file of one fold. They keep other tables beside it.
FOLD_FILE = re.compile(r"(patient-preds(-\d+)?|fold_\d+|patient_predictions[^.]*|(applied_)?predictions)\..*")
SLIDE_COLUMNS, FOLD_COLUMNS = ("slide_id", "slide"), ("fold", "kfold", "k_fold", "cv_fold", "repeat")
KEYS = (*PATIENT_COLUMNS, *SLIDE_COLUMNS)
# Our own tables have a row for each patient, target and class, of each of these.
OF_MODEL = ("features", "pooling", "model", "split")
SLIDEFLOW = re.compile(r"(?:(?P<outcome>.+)-)?y_(?:(?P<truth>true)|pred(?P<class>\d*))", re.IGNORECASE)


def read_prediction_table(path: Path, *, encoding: str = UTF8) -> Records:
    header = set(map(column_key, open_sheet(path, keys=KEYS, encoding=encoding).header))
    is_ours = {"target", "predicted", "observed"} <= header
    parts = (*PART_COLUMNS, *SLIDE_COLUMNS, *FOLD_COLUMNS, "split", *("target", "class", *OF_MODEL) * is_ours)
    records = read_records(path, keys=KEYS, parts=parts, encoding=encoding)
    if records.repeated:
        raise InputError(f"{path.name}: the header has {examples(records.repeated)} more than once. Keep one of each.")
    if is_ours:
        return replace(records, cells=_ours(records.cells.rename(columns=column_key), path.name))
    # STAMP puts each fold's median risk in the name of an empty column.
    cells = records.cells.drop(columns=[name for name in records.cells if column_key(name).startswith("cut_off=")])
    names = _stamp(cells) | _clam(cells) | _slideflow(cells)
    return replace(
        records, cells=cells.assign(**{name_here: cells[name_there] for name_here, name_there in names.items()})
    )


def _stamp(cells: pd.DataFrame) -> dict[str, str]:
    """Its classes are in our layout already."""
    named = {column_key(name): name for name in cells if column_key(name) not in FOLD_COLUMNS}
    others = [name for key, name in named.items() if key not in ("pred", "loss", "pred_score")]
    if named.keys() >= {"pred", "loss"} and len(others) == 1:
        return {f"P_{others[0]}": named["pred"]}
    others = [named["time"], named["event"]] if named.keys() >= {"time", "event"} else others
    if "pred_score" in named and len(others) == 2:
        event, time = sorted(others, key=lambda name: cells[name].nunique())
        return {f"P_{time}:{event}": named["pred_score"]} if cells[event].nunique() <= 2 else {}
    return {}


def _clam(cells: pd.DataFrame) -> dict[str, str]:
    is_clam = {"y", "p_0", "p_1"} <= set(map(column_key, cells))
    return {f"Y_{match[1]}": name for name in cells if is_clam and (match := re.fullmatch(r"(?i)p_(\d+)", name))}


def _slideflow(cells: pd.DataFrame) -> dict[str, str]:
    """Its score for survival has had either sign, so the user must name that. Its MIL models name no outcome."""
    names, keys = {}, set(map(column_key, cells))
    for match in filter(None, map(SLIDEFLOW.fullmatch, cells.columns)):
        outcome, start = match["outcome"] or "y_true", f"{match['outcome']}-" if match["outcome"] else ""
        if match["truth"]:
            names[outcome] = match[0]
        elif match["class"] and {column_key(f"{start}y_pred{at}") for at in (0, 1)} <= keys:
            names[f"{outcome}_{match['class']}"] = match[0]
        elif start and not match["class"]:
            names[f"P_{outcome}"] = match[0]
    return names


def _ours(rows: pd.DataFrame, file: str) -> pd.DataFrame:
    rows = rows.reindex(columns=["target", "predicted", "observed", "class", "event", "in_training", *OF_MODEL])
    rows = rows.assign(**{name: classes_of(rows[name]) for name in ("target", "class", *OF_MODEL)})
    for name in (name for name in OF_MODEL if rows[name].nunique() > 1):
        raise InputError(
            f"{file}: it has the predictions of several models, for '{name}' is "
            f"{examples(sorted(rows[name].dropna().unique()))}. Keep the rows of one."
        )
    if rows.set_index(["target", "class"], append=True).index.has_duplicates:
        raise InputError(f"{file}: a patient has several predictions of one target. Keep one.")
    columns = {"in_training": rows["in_training"].astype(str).str.casefold().eq("true").groupby(level=0).any().map(str)}
    for target, of_target in rows.groupby("target"):
        if of_target["class"].nunique() > 1:
            columns[target] = of_target["class"][
                pd.to_numeric(of_target["observed"].str.replace(",", "."), errors="coerce") == 1
            ]
            columns |= {f"{target}_{label}": part["predicted"] for label, part in of_target.groupby("class")}
            continue
        time, _, event = str(target).rpartition(":") if of_target["event"].count() else (target, "", "")
        columns |= {time: of_target["observed"], f"P_{target}": of_target["predicted"]}
        # In words, which mean the same whatever the column is called.
        columns |= (
            {event: of_target["event"].str.casefold().map({"true": "dead", "false": "censored"})} if event else {}
        )
    return as_cells(pd.DataFrame(columns))
