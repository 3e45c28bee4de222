"""What carries one target's signal, as a sentence and as a picture. Tissue types are worded and drawn alike."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from pyutils.benchmark.report.view import Source, Target
from pyutils.display.drawing import BLUE, DARK_GREY, GREY, ORANGE, Drawn
from pyutils.display.formats import rho, share
from pyutils.display.references import listed
from pyutils.display.shares import shares_figure
from pyutils.explain.measurements import Carrier
from pyutils.stats.estimate import Estimate
from pyutils.tables.families import DEPTH, KNOWN, UNEXPLAINED
from pyutils.verdict.wording import scored, variable_name

# A measurement is named from the first share on, and any part is drawn from the second.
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
INKS = {"site": ORANGE, "technical": ORANGE, DEPTH: ORANGE, KNOWN: DARK_GREY, UNEXPLAINED: GREY}
KEY = {BLUE: "tissues and cells", DARK_GREY: "already known", ORANGE: "hospital or technique", GREY: "the rest"}


@dataclass(frozen=True)
class Part:
    """Of a signal: a measurement's, or a tissue type's."""

    keys: tuple[str | None, str]  # what its table calls it, and its kind
    words: str
    share: Estimate
    ink: str = GREY
    direction: int | None = None
    carries: bool = False


def named_parts(parts: Sequence[Part]) -> list[Part]:
    """The few that a sentence names, largest first."""
    return sorted((part for part in parts if part.carries), key=lambda part: -part.share.value)[:MOST_NAMED]


def carried(named: Sequence[Part], verb: str) -> str:
    together = sum(part.share.value for part in named)
    return f"{share(min(together, 1))} of the signal {verb} {listed([part.words for part in named])}."


def parts_figure(
    parts: Sequence[Part],
    name: Sequence[str],
    *,
    columns: Sequence[str],
    title: str,
    key: Mapping[str, str],
    last: Sequence[Part] = (),
) -> Drawn:
    """The largest shares with their intervals, then all the others together. `columns` are those of the `keys`."""
    parts = sorted(parts, key=lambda part: -part.share.value)
    shown = [part for part in parts if part.share.value >= DRAWN][:MOST_DRAWN]
    if others := parts[len(shown) :]:
        words = "all others" if shown else "all that was measured"
        shown.append(Part((words, "others"), words, Estimate(sum(part.share.value for part in others))))
    shown += last
    rows = [(*part.keys, *part.share, part.direction) for part in shown]
    table = pd.DataFrame(rows, columns=[*columns, "share", "ci_low", "ci_high", "direction"])
    labels, inks = [part.words for part in shown], [part.ink for part in shown]
    return shares_figure(table, labels, inks, name, axis="Share of the signal, %", title=title, key=key)


def in_words(row: Carrier) -> str:
    """Such as `more stroma`, `fewer plasma cells` or `higher focus`."""
    family, carrier, rises = row.family, row.carrier, row.direction == 1
    name = carrier.removeprefix(f"{family}_").removeprefix("clinical_").replace("_", " ")
    if family == "site":
        return "the hospital"
    if family == DEPTH:
        name = f"sequencing depth ({name})"
    if family == KNOWN:
        name = variable_name(carrier)
    if row.direction is None:
        return name
    if carrier in BUILT_IN:
        text = BUILT_IN[carrier][rises]
    elif counted := re.fullmatch(r"cells_(.+?)(?:_cells)?_(per_mm2|density|count|share)", carrier):
        words = ("a lower share of", "a higher share of") if counted[2] == "share" else ("fewer", "more")
        kind = counted[1].replace("_", " ")
        text = f"{words[rises]} {kind}{'s' if kind.endswith(('cyte', 'blast', 'phage', 'phil')) else ' cells'}"
    else:
        text = f"{(('less', 'more') if family == 'composition' else ('lower', 'higher'))[rises]} {name}"
    return f"{text} in {row.class_}" if row.class_ else text


def _parts(carriers: Sequence[Carrier]) -> tuple[list[Part], list[Part]]:
    """Those that were measured, and what is left."""
    measured, rest = list[Part](), list[Part]()
    for row in carriers:
        ink, carries = INKS.get(row.family, BLUE), row.share.value >= NAMED
        part = Part((row.carrier, row.family), in_words(row), row.share, ink, row.direction, carries)
        (rest if row.family == UNEXPLAINED else measured).append(part)
    return measured, rest


def summary(target: Target, source: Source) -> str:
    """Of a target that is predicted."""
    assert target.score
    assert target.measures
    unseen = f"; {rho(target.unseen.main.value)} in unseen hospitals" if target.unseen else ""
    subject = "The audited model predicts" if source is Source.GIVEN else "The slides predict"
    opening = f"{subject} {target.title} ({scored(target.measures)}{unseen})."
    measured, rest = _parts(target.tables.carriers)
    if not measured:
        return opening
    beyond = "".join(
        f" {share(min(part.share.value, 1))} goes with nothing that was measured." for part in rest if part.carries
    )
    if not (named := named_parts(measured)):
        return f"{opening} No one measurement carries much of that.{beyond}"
    high = target.score.two_classes.positive if target.score.two_classes else "high"
    side = {"survival": "high risk", "classes": ""}.get(target.score.kind or "", high)
    looks = f"In slides that look {side}, " if side and any(part.direction for part in named) else ""
    return f"{opening} {looks}{carried(named, 'is')}{beyond}"


def carriers_figure(carriers: Sequence[Carrier], title: str) -> Drawn:
    (measured, rest), name = _parts(carriers), ("carriers", carriers[0].target)
    return parts_figure(
        measured, name, columns=("carrier", "family"), title=f"What carries {title}", key=KEY, last=rest
    )
