"""Kaplan-Meier curves."""

from collections.abc import Sequence

import pandas as pd

from pyutils.display.drawing import PALETTE, Drawn, drawing, drawn, wrapped

LINES, THIRDS = ("-", "--", ":"), ("Lowest", "Middle", "Highest")


def thirds_figure(curves: pd.DataFrame, name: Sequence[str], *, time: str, of: str) -> Drawn:
    """`curves` has the `time`, `survival` and `at_risk` of each `tertile` of some score."""
    with drawing(5.4, 3.4) as figure:
        axes = figure.subplots()
        for tertile, own in curves.groupby("tertile"):
            label = f"{THIRDS[tertile - 1]} (n = {own['at_risk'].iloc[0]})"
            axes.step(
                own["time"],
                own["survival"],
                where="post",
                label=label,
                color=PALETTE[tertile - 1],
                ls=LINES[tertile - 1],
            )
        axes.set(xlabel=wrapped(time, 50), ylabel="Share without an event", ylim=(0, 1.02), xlim=(0, None))
        figure.legend(loc="outside upper center", ncols=3, title=f"Third of {of}", columnspacing=1)
        return drawn(figure, curves, *name)
