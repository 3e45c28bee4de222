"""Survival times and events from clinical columns."""

import re
from collections.abc import Collection, Iterable

import pandas as pd

from pyutils.cohort.traits import find_column
from pyutils.readers.clinical_names import AGE, ENDPOINTS, ER, bare_name, columns_for
from pyutils.readers.delimited import column_key
from pyutils.readers.records import Records
from pyutils.task.errors import InputError

# Of the columns that may hold one fact, the likeliest is taken that has this share of the fullest one's values.
FULL_ENOUGH = 0.8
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


def columns_in(pair: str) -> list[str]:
    """Of `time:event`, or of `time of event+time of censoring:event`."""
    return re.split("[+:]", pair)


def usual_endpoints(records: Records) -> list[str]:
    """Of each endpoint, the first spelling that the table has filled in."""
    return [pairs[0] for spellings in ENDPOINTS if (pairs := _filled_pairs(records, spellings))]


def same_endpoint(records: Records, pair: str) -> str | None:
    """The table's columns for another table's `time:event`: those of the same names, or the usual others."""
    bare = re.sub(r"[^+:]+", lambda name: bare_name(name[0]), pair)
    others = next((spellings for spellings in ENDPOINTS if bare in spellings), [])
    return next(iter(_filled_pairs(records, [bare, *others])), None)


def _filled_pairs(records: Records, spellings: Iterable[str]) -> list[str]:
    present = {bare_name(name): name for name in sorted(records.cells.dropna(axis=1, how="all"))}
    whole = (pair for pair in spellings if set(columns_in(pair)) <= present.keys())
    return [re.sub(r"[^+:]+", lambda name: present[name[0]], pair) for pair in whole]


def usual_column(records: Records, fact: str, patients: Collection[str] = ()) -> str | None:
    """The column that holds a fact of `clinical_names`, and in which these `patients`, or all, differ."""
    cells = records.cells[columns_for(fact, records.cells)]
    cells = cells[cells.index.isin(list(patients))] if patients else cells
    counts = cells.count()[cells.nunique() > 1]
    return next(iter(counts.index[counts >= FULL_ENOUGH * counts.max()]), None)


def first_present(records: Records, names: Iterable[str]) -> list[str]:
    """The first of these columns that the table has, or nothing."""
    return records.find(names)[:1]


def survival_covariates(records: Records, named: Iterable[str], patients: Collection[str] = ()) -> list[str]:
    columns = [find_column(records, name, parameter="--survival_covariates") for name in records.rejoined(named)]
    return columns or [name for fact in (AGE, ER) if (name := usual_column(records, fact, patients))]


def pair_of(records: Records, column: str) -> str:
    """The likeliest `time:event` pair that a column of times or of events is part of."""
    key = column_key(column)
    for pair in usual_endpoints(records):
        if key in map(column_key, columns_in(pair)):
            return pair
    timed = records.cells[column].nunique() > 2
    pattern = EVENT_NAME if timed else TIME_NAME
    others = [n for n in records.cells if pattern.search(column_key(n)) and (records.cells[n].nunique() > 3) != timed]
    other = max(others, key=lambda name: column_key(name)[:3] == key[:3], default=None)
    return f"{column}:{other or '<event column>'}" if timed else f"{other or '<time column>'}:{column}"


def endpoint_columns(records: Records, pair: str, *, parameter: str = "--survival") -> tuple[list[str], str]:
    """The time columns and the event column, as the table spells them."""
    time, event = pair.split(":")
    times = [time] if column_key(time) in records.named else time.split("+", 1)
    *times, event = (find_column(records, name, parameter=parameter) for name in (*times, event))
    return times, event


def follow_up(records: Records, times: list[str], event: str, *, censoring: Collection[str] = ()) -> pd.DataFrame:
    """`time` and `event` of the patients who have both. In a `censoring` column, 1 is no event."""
    reverse = column_key(event) in map(column_key, censoring)
    cells = records.cells[event].dropna()
    flags = cells.map(lambda cell: bool(FLAG.fullmatch(cell)) and ":" not in cell)
    alive = re.fullmatch(r"(is_)?(alive|living)", column_key(event)) and flags.any()
    if ("censor" in column_key(event) or alive) and not reverse:
        raise InputError(
            f"{records.name}: by its name, 1 in '{event}' may mean censored and not an event. If it does, give "
            f"--censoring '{event}'. If not, rename the column."
        )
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
