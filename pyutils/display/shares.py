"""Bars for the parts of a signal."""

from collections.abc import Sequence

import pandas as pd

from pyutils.display.drawing import Drawn, drawing, drawn, wrapped


def shares_figure(
    table: pd.DataFrame, labels: Sequence[str], inks: Sequence[str], name: Sequence[str], *, axis: str
) -> Drawn:
    """One bar for each row's `share`, with a line from its `ci_low` to its `ci_high`."""
    names, percent = [wrapped(label, 34) for label in labels], 100 * table[["share", "ci_low", "ci_high"]].astype(float)
    with drawing(5.4, 0.55 + 0.24 * len(names) + 0.14 * "".join(names).count("\n")) as figure:
        axes = figure.subplots()
        axes.barh(table.index, percent["share"], color=inks)
        axes.hlines(table.index, percent["ci_low"], percent["ci_high"], color="black", lw=1)
        axes.axvline(0, color="black", lw=0.6)
        axes.set_yticks(table.index, names, size=9)
        limits = min(percent["share"].min(), 0) - 5, max(percent["share"].max(), 100) + 5
        axes.set(xlabel=axis, xlim=limits, ylim=(len(names) - 0.4, -0.6))
        return drawn(figure, table, *name)
