"""Kaplan-Meier curves."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.axes import Axes

from pyutils.display.drawing import PALETTE, Drawn, drawing, drawn, wrapped

LINES, THIRDS = ("-", "--", ":"), ("Lowest", "Middle", "Highest")


def thirds_figure(
    curves: pd.DataFrame, name: Sequence[str], *, time: str, of: str, at_risk: pd.DataFrame | None = None
) -> Drawn:
    """`curves` has the `time`, `survival` and `at_risk` of each `tertile` of some score, numbered from 1.

    `at_risk` has the same but `survival`, at the times that are to be marked. It is written under the curves.
    """
    with drawing(5.4, 4.2) as figure:
        axes, below = figure.subplots(2, sharex=True, height_ratios=[5, 1])
        for tertile, curve in curves.groupby("tertile"):
            label = f"{THIRDS[tertile - 1]} (n = {curve['at_risk'].iloc[0]})"
            ink, dashes = PALETTE[tertile - 1], LINES[tertile - 1]
            axes.step(curve["time"], curve["survival"], where="post", label=label, color=ink, ls=dashes)
        axes.set(xlabel=wrapped(time, 50), ylabel="Share without an event", ylim=(0, 1.02), xlim=(0, None))
        axes.tick_params(labelbottom=True)
        figure.legend(loc="outside upper center", ncols=3, title=f"Third of {of}", columnspacing=1)
        if at_risk is None or at_risk.empty:
            below.set_axis_off()
        else:
            _write_at_risk(below, at_risk)
        return drawn(figure, curves, *name)


def _write_at_risk(axes: Axes, counts: pd.DataFrame) -> None:
    for tertile, time, count in counts[["tertile", "time", "at_risk"]].itertuples(index=False):
        axes.text(time, tertile, str(count), color=PALETTE[tertile - 1], size=9, ha="center", va="center")
    axes.set_title("Number at risk", size=9)
    axes.set(xticks=counts["time"].unique(), ylim=(len(THIRDS) + 0.5, 0.5), frame_on=False)
    axes.set_yticks(range(1, len(THIRDS) + 1), THIRDS, size=9)
    axes.tick_params(length=0, pad=18, labelbottom=False)
