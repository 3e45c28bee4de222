"""Numbers that would silently spoil a model: a wild value, a column that hardly varies, a class of one patient."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import pandas as pd

from pyutils.tables.results import Exclusion
from pyutils.task.errors import examples

# A value is wild if it is this many times as far from the median as every value that is not. For a bell-shaped
# column that is 10 standard deviations, where one value among 100 has as much weight in a fit as all the others.
WILD = 4
# More patients than this share are a group, and may be the very signal.
FEW = 0.05
# What people type for "unknown". Any number of these is wild, if they lie that far out.
CODES = (9, 99, 999, 9999, 99999)
FEWEST_DIFFERENT = 5
WILD_REASON = "it lies far outside all the others, like a typing error or a code for unknown"


def wild_values(values: pd.Series, *, codes_only: bool = False) -> pd.Series:
    """Which of them are wild. A missing value is not."""
    known = values.dropna().to_numpy(float)
    distance = np.abs(known - np.median(known)) if len(known) else known
    order = np.argsort(-distance, kind="stable")
    farthest, half = distance[order], len(known) // 2
    others = np.cumsum(~np.isin(np.abs(known[order]), CODES))[:half]
    allowed = 0 if codes_only else min(max(1, int(FEW * len(known))), FEWEST_DIFFERENT - 1)
    rest = farthest[1 : half + 1]
    # A skewed measurement's tail thins out by large steps: the farther it already reaches, the larger they may be.
    reach = rest / np.median(distance[distance > 0]) if distance.any() else rest
    steps = np.where(others > 0, np.maximum(WILD, reach), WILD)
    gaps = np.flatnonzero((farthest[:half] > steps * rest) & (rest > 0) & (others <= allowed))
    return values.isin(known[order[: gaps[-1] + 1]] if len(gaps) and len(known) >= 10 else [])


def too_alike(values: pd.Series) -> str | None:
    """Why these patients' values give a model nothing to learn from, or None."""
    known = values.dropna()
    if not len(known) or np.ptp(known) <= 1e-12 * max(1e-300, known.abs().max()):
        return "it is the same in every patient"
    different, needed = len(known) - known.value_counts().max(), min(FEWEST_DIFFERENT, len(known) // 3)
    if different < needed:
        return f"only {different} of its {len(known)} patients differ from the rest; {needed} are needed"
    return None


def dominated(values: pd.Series) -> bool:
    """Whether a fiftieth of the patients make up most of the variance of a column with more than two values."""
    squares = np.sort(np.square(values.dropna() - values.mean()))
    return values.nunique() > 2 and len(squares) >= 50 and squares[-(len(squares) // 50) :].sum() > squares.sum() / 2


def usable_covariates(rows: pd.DataFrame) -> tuple[pd.DataFrame, list[Exclusion]]:
    """The user's covariates without their wild values, and without the columns that control nothing."""
    rows, exclusions = rows.reset_index(drop=True), []
    kept = np.ones(len(rows), bool)
    for (family, name), column in rows.groupby(["family", "name"]):
        values = column["value"].astype(float)
        # A few slides at another scale are what a technical column is for.
        wild = wild_values(values, codes_only=family == "technical")
        rare_is_fine = family in ("technical", "clinical") and values[~wild].nunique() > 1
        if not rare_is_fine and (why := too_alike(values[~wild])):
            kept[column.index] = False
            exclusions.append(Exclusion("column", name, "covariates", why))
        else:
            kept[column.index[wild]] = False
            exclusions += [Exclusion("value", patient, name, WILD_REASON) for patient in column["patient_id"][wild]]
    return rows[kept], exclusions


def exclusion_warnings(exclusions: Iterable[Exclusion], *, source: str) -> list[str]:
    """One sentence for each reason."""
    named = defaultdict(list)
    for row in exclusions:
        named[row.reason].append(f"'{row.id}'" if row.kind == "column" else f"'{row.scope}' of {row.id}")
    return [f"{source}: {examples(names, 5)}: each is left out, because {reason}." for reason, names in named.items()]
