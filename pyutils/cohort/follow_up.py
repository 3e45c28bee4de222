"""Survival times and events from clinical columns."""

import re
from collections.abc import Collection, Iterable

import pandas as pd

from pyutils.cohort.traits import find_column
from pyutils.tables.delimited import column_key
from pyutils.tables.records import Records
from pyutils.task.errors import InputError

# Of each endpoint, the first spelling that the table has is used: cBioPortal's, Xena's, and the GDC's.
USUAL = (
    (
        "OS_MONTHS:OS_STATUS",
        "OS_DAYS:OS_STATUS",
        "Overall Survival (Months):Overall Survival Status",
        "OS.time:OS",
        "days_to_death+days_to_last_follow_up:vital_status",
        "days_to_death+days_to_last_followup:vital_status",
        "demographic.days_to_death+diagnoses.days_to_last_follow_up:demographic.vital_status",
        "death_days_to+last_contact_days_to:vital_status",
    ),
    ("DFS_MONTHS:DFS_STATUS", "DFS_DAYS:DFS_STATUS", "Disease Free (Months):Disease Free Status", "DFI.time:DFI"),
)
# Used where the clinical table has them and the user names none. Of each, the first spelling.
COVARIATES = (
    ("AGE", "age_at_diagnosis", "Diagnosis Age", "demographic.age_at_index"),
    ("ER_STATUS", "er_status_by_ihc", "ER_IHC"),
)
# In a column's key. A censored time is not a measurement.
ENDPOINT = r"(os|dfs|dss|pfs|rfs|efs|dmfs|dfi|pfi)"
UNIT = r"(days?|weeks?|months?|mos?|years?|yrs?|time)"
TIME_NAME = re.compile(
    rf"^{ENDPOINT}(_?{UNIT})*$|surviv|follow_?up|^(fu_?)?time$|^surv_?{UNIT}|free_{UNIT}"
    rf"|{UNIT}_(to_)?(last|death|event|recur|relapse|progress|new_tumor)|(last_contact|death|new_tumor_event\w*)_days_to"
)
EVENT_NAME = re.compile(
    rf"^{ENDPOINT}(_?(status|event))?$|vital|surviv.*status|^(status|dead|death|died)$|event|censor"
)
FLAG = re.compile(r"(?P<number>[01])(?:[.,]0+|\s*:\s*(?P<word>.*))?|(?P<yes>true|yes)|false|no", re.IGNORECASE)
EVENT = re.compile(r"dead|deceased|recurred.*|progress.*|relapse.*", re.IGNORECASE)
CENSORED = re.compile(r"alive|living|disease ?free|censored", re.IGNORECASE)


def usual_endpoints(records: Records) -> list[str]:
    present = set(map(column_key, records.cells))
    found = ([pair for pair in own if set(map(column_key, re.split("[+:]", pair))) <= present] for own in USUAL)
    return [pairs[0] for pairs in found if pairs]


def first_present(records: Records, names: Iterable[str]) -> list[str]:
    """The first of these columns that the table has, or nothing."""
    present = {column_key(name): name for name in records.cells}
    return [present[key] for key in map(column_key, names) if key in present][:1]


def survival_covariates(records: Records, named: Iterable[str]) -> list[str]:
    columns = [find_column(records, name, parameter="--survival_covariates") for name in records.rejoined(named)]
    return columns or [name for spellings in COVARIATES for name in first_present(records, spellings)]


def pair_of(records: Records, column: str) -> str:
    """The likeliest `time:event` pair that a column of times or of events is part of."""
    key = column_key(column)
    for pair in usual_endpoints(records):
        if key in map(column_key, re.split("[+:]", pair)):
            return pair
    timed = records.cells[column].nunique() > 2
    pattern = EVENT_NAME if timed else TIME_NAME
    others = [n for n in records.cells if pattern.search(column_key(n)) and (records.cells[n].nunique() > 3) != timed]
    other = max(others, key=lambda name: column_key(name)[:3] == key[:3], default=None)
    return f"{column}:{other or '<event column>'}" if timed else f"{other or '<time column>'}:{column}"


def endpoint_columns(records: Records, pair: str, *, parameter: str = "--survival") -> tuple[list[str], str]:
    """The time columns and the event column of `time:event`, or of `time of event+time of censoring:event`."""
    time, event = pair.split(":")
    times = [time] if column_key(time) in map(column_key, records.cells) else time.split("+", 1)
    *times, event = (find_column(records, name, parameter=parameter) for name in (*times, event))
    return times, event


def follow_up(records: Records, times: list[str], event: str, *, censoring: Collection[str] = ()) -> pd.DataFrame:
    """`time` and `event` of the patients who have both. In a `censoring` column, 1 is no event."""
    reverse = column_key(event) in map(column_key, censoring)
    flags = records.cells[event].dropna().map(lambda cell: bool(FLAG.fullmatch(cell)) and ":" not in cell)
    alive = re.fullmatch(r"(is_)?(alive|living)", column_key(event)) and flags.any()
    if ("censor" in column_key(event) or alive) and not reverse:
        raise InputError(
            f"{records.name}: by its name, 1 in '{event}' may mean censored and not an event. If it does, give "
            f"--censoring '{event}'. If not, rename the column."
        )
    cells = records.cells[event].dropna()
    place = {patient: f"{records.name}, line {records.lines[patient]}, column '{event}'" for patient in cells.index}
    events = pd.Series(
        {patient: _is_event(cell, reverse, place[patient]) for patient, cell in cells.items()}, dtype=bool
    )
    time = records.numbers(times[0])[events.index].where(events, records.numbers(times[-1]))
    if (~events).any() and time[events].count() and not time[~events].count():
        raise InputError(
            f"{records.name}: no censored patient has a time in '{times[-1]}', so only those with an event would "
            f"count. Name both columns, as in '{times[0]}+days_to_last_follow_up:{event}'."
        )
    return pd.DataFrame({"time": time, "event": events}).dropna()


def _is_event(cell: str, reverse: bool, place: str) -> bool:
    """A flag is read by its column's direction and a word by its meaning, and `1:DECEASED` must agree with itself."""
    flag = FLAG.fullmatch(cell)
    word = (flag["word"] or "") if flag else cell
    votes = {meaning for pattern, meaning in ((EVENT, True), (CENSORED, False)) if pattern.fullmatch(word)}
    votes |= {bool(flag["yes"] or flag["number"] == "1") != reverse} if flag else set()
    if not votes:
        raise InputError(
            f"{place}: '{cell}' is neither an event nor censoring. "
            "Write 1 where the event happened and 0 where it did not."
        )
    if len(votes) > 1:
        remedy = (
            "Leave this column out of --censoring." if reverse else "If its 1 means censored, name it in --censoring."
        )
        raise InputError(f"{place}: in '{cell}' the number and the word disagree. {remedy}")
    return votes.pop()
