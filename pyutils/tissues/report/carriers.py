"""Which tissue type carries one target, as a sentence and as a picture."""

from collections.abc import Mapping, Sequence

import pandas as pd

from pyutils.display.drawing import GREY, Drawn
from pyutils.display.formats import share
from pyutils.display.references import listed
from pyutils.display.shares import shares_figure
from pyutils.explain.tissue_types import AMOUNT, APPEARANCE, SITE
from pyutils.tables.parquet import Row

MOST_NAMED, MOST_DRAWN = 3, 6


def in_words(row: Row) -> str:
    """Such as `more tumour`, `the appearance of stroma` or `type 3, with less of it`."""
    name, amount = row["type"], {1: "more", -1: "less"}.get(row["direction"])
    if row["part"] == SITE:
        return "the hospital"
    if row["part"] == APPEARANCE:
        return f"the appearance of {name}"
    if row["part"] == AMOUNT:
        return f"{amount or 'the amount of'} {name}"
    return f"{name} ({amount} of it)" if amount else name


def named_carriers(carriers: Sequence[Row]) -> list[Row]:
    """The few rows that a sentence names, largest first."""
    return sorted((row for row in carriers if row["carries"] and row["type"]), key=lambda row: -row["share"])[
        :MOST_NAMED
    ]


def sentence(carriers: Sequence[Row], types: Mapping[str, Row]) -> str:
    """From one target's rows, and the types by their names."""
    if not (named := named_carriers(carriers)):
        return "No one tissue type stands out as its carrier."
    parts = [
        f"{share(min(row['share'], 1))} goes with {in_words(row)}" + (f" for {row['class']}" if row["class"] else "")
        for row in named
    ]
    following = list(dict.fromkeys(row["type"] for row in named if types[row["type"]]["follows_site"]))
    caution = f" Hospitals differ much in their share of {listed(following)}." if following else ""
    others = sum(row["share"] for row in carriers if row["type"] and row not in named)
    rest = " More is spread over the others." * (others > sum(row["share"] for row in named))
    return f"By tissue type, {listed(parts)}.{rest}{caution}"


def types_figure(carriers: Sequence[Row], colours: Mapping[str, str]) -> Drawn:
    """The largest shares with their intervals, in their types' colours, and then all the others together."""
    rows = sorted(carriers, key=lambda row: -row["share"])
    rest = [{"part": "others", "share": sum(row["share"] for row in rows[MOST_DRAWN:])}] * (len(rows) > MOST_DRAWN)
    table = pd.DataFrame([*rows[:MOST_DRAWN], *rest])[["type", "part", "share", "ci_low", "ci_high", "direction"]]
    labels = [in_words(row) for row in rows[:MOST_DRAWN]] + ["all others"] * len(rest)
    inks = [colours.get(name, GREY) for name in table["type"]]
    name = "tissues", rows[0]["target"], rows[0]["features"]
    return shares_figure(table, labels, inks, name, axis="Share of the signal by tissue type, %")
