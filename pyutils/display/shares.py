"""Bars for the parts of a signal."""

import math
from collections.abc import Mapping, Sequence

import pandas as pd
from matplotlib.patches import Patch

from pyutils.display.drawing import Drawn, drawing, drawn, wrapped


def shares_figure(
    table: pd.DataFrame,
    labels: Sequence[str],
    inks: Sequence[str],
    name: Sequence[str],
    *,
    axis: str,
    title: str = "",
    key: Mapping[str, str] | None = None,
) -> Drawn:
    """One bar for each row's `share`, with a line from `ci_low` to `ci_high`. `key` says what each ink means."""
    keyed = [Patch(color=ink, label=meaning) for ink, meaning in (key or {}).items() if ink in inks]
    title, extra = wrapped(title, 55), 0.22 * math.ceil(len(keyed) / 2)
    extra += 0.22 * len(title.splitlines())
    names, percent = [wrapped(label, 34) for label in labels], 100 * table[["share", "ci_low", "ci_high"]].astype(float)
    with drawing(5.4, 0.55 + extra + 0.24 * len(names) + 0.14 * "".join(names).count("\n")) as figure:
        axes = figure.subplots()
        axes.barh(table.index, percent["share"], color=inks)
        axes.hlines(table.index, percent["ci_low"], percent["ci_high"], color="black", lw=1)
        axes.axvline(0, color="black", lw=0.6)
        axes.set_yticks(table.index, names, size=9)
        limits = min(percent["share"].min(), 0) - 5, max(percent["share"].max(), 100) + 5
        axes.set(xlabel=axis, xlim=limits, ylim=(len(names) - 0.4, -0.6))
        if title:
            figure.suptitle(title, size=10, weight="bold")
        if keyed:
            figure.legend(handles=keyed, loc="outside lower center", ncols=2)
        return drawn(figure, table, *name)
