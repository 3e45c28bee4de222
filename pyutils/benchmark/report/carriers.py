"""What carries one target's signal, as a sentence and as a picture."""

import re
from collections.abc import Sequence

import pandas as pd

from pyutils.benchmark.tables import measure_of
from pyutils.display.drawing import BLUE, DARK_GREY, GREY, ORANGE, Drawn
from pyutils.display.formats import rho, share
from pyutils.display.references import listed
from pyutils.display.shares import shares_figure
from pyutils.tables.families import DEPTH, KNOWN, UNEXPLAINED
from pyutils.tables.parquet import Row
from pyutils.verdict.wording import scored, variable_name

# A carrier is named from the first share on, and drawn from the second.
NAMED, DRAWN = 0.15, 0.03
MOST_NAMED, MOST_DRAWN = 3, 5
# The built-in measurements, where they are low and where they are high.
BUILT_IN = {
    "cells_per_mm2": ("fewer nuclei", "more nuclei"),
    "cells_area_um2": ("smaller nuclei", "larger nuclei"),
    "cells_area_variation": ("nuclei of even size", "nuclei of uneven size"),
    "cells_elongation": ("rounder nuclei", "longer nuclei"),
    "cells_darkness": ("paler nuclei", "darker nuclei"),
    "cells_small_dense_round": ("fewer small dense nuclei", "more small dense nuclei"),
    "cells_spindle": ("fewer spindle nuclei", "more spindle nuclei"),
    "composition_cell_rich": ("less cell-rich tissue", "more cell-rich tissue"),
    "composition_lymphocytes": ("fewer lymphocytes", "more lymphocytes"),
    "composition_space": ("less empty space", "more empty space"),
}
INKS = {"site": ORANGE, "technical": ORANGE, DEPTH: ORANGE, KNOWN: DARK_GREY, UNEXPLAINED: GREY, "others": GREY}


def in_words(row: Row) -> str:
    """Such as `more stroma`, `fewer plasma cells` or `higher focus`."""
    family, carrier, rises = row["family"], row["carrier"], row["direction"] == 1
    name = carrier.removeprefix(f"{family}_").removeprefix("clinical_").replace("_", " ")
    if family == "site":
        return "the hospital"
    if family == DEPTH:
        name = f"sequencing depth ({name})"
    if family == KNOWN:
        name = variable_name(carrier)
    if row["direction"] is None:
        return name
    if carrier in BUILT_IN:
        text = BUILT_IN[carrier][rises]
    elif counted := re.fullmatch(r"cells_(.+?)(?:_cells)?_(per_mm2|density|count|share)", carrier):
        words = ("a lower share of", "a higher share of") if counted[2] == "share" else ("fewer", "more")
        kind = counted[1].replace("_", " ")
        text = f"{words[rises]} {kind}{'s' if kind.endswith(('cyte', 'blast', 'phage', 'phil')) else ' cells'}"
    else:
        text = f"{(('less', 'more') if family == 'composition' else ('lower', 'higher'))[rises]} {name}"
    return f"{text} in {row['class']}" if row["class"] else text


def summary(target: Row, carriers: Sequence[Row], *, audited: bool) -> str:
    score = target["score"]
    measure = measure_of(score)
    unseen = target["transfer"] and target["transfer"]["unseen"].get(measure)
    scores = scored(score) + (f"; {rho(unseen)} in unseen hospitals" if unseen else "")
    subject = "The audited model predicts" if audited else "The slides predict"
    opening = f"{subject} {target['title']} ({scores})."
    measured = sorted((row for row in carriers if row["family"] != UNEXPLAINED), key=lambda row: -row["share"])
    if not measured:
        return opening
    named = [row for row in measured if row["share"] >= NAMED][:MOST_NAMED]
    rest = sum(row["share"] for row in carriers if row["family"] == UNEXPLAINED)
    beyond = f" {share(min(rest, 1))} goes with nothing that was measured." * (rest >= NAMED)
    if not named:
        return f"{opening} No one measurement carries much of that.{beyond}"
    together = sum(row["share"] for row in named)
    side = {"survival": "high risk", "classes": ""}.get(score["kind"], score.get("positive") or "high")
    looks = f"In slides that look {side}, " if side and any(row["direction"] for row in named) else ""
    words = listed([in_words(row) for row in named])
    return f"{opening} {looks}{share(min(together, 1))} of the signal is {words}.{beyond}"


def carriers_figure(carriers: Sequence[Row]) -> Drawn:
    """The largest shares with their intervals, then all the others together, and then what is left."""
    rows = sorted(carriers, key=lambda row: -row["share"])
    rest = [row for row in rows if row["family"] == UNEXPLAINED]
    largest = [row for row in rows if row not in rest and row["share"] >= DRAWN][:MOST_DRAWN]
    others = [row["share"] for row in rows if row not in rest and row not in largest]
    together = {
        "carrier": "all other controls" if largest else "all controls",
        "family": "others",
        "share": sum(others),
        "direction": None,
    }
    shown = [*largest, *[together] * (len(others) > 0), *rest]
    table = pd.DataFrame(shown).reindex(columns=["carrier", "family", "share", "ci_low", "ci_high", "direction"])
    inks = [INKS.get(family, BLUE) for family in table["family"]]
    name = "carriers", rows[0]["target"]
    return shares_figure(table, list(map(in_words, shown)), inks, name, axis="Share of the signal, %")
