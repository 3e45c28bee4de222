"""Kaplan-Meier curves."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from pyutils.display.drawing import PALETTE, Drawn, drawing, drawn, wrapped
from pyutils.display.sharing import GROUPED, MOST_GROUPS, SMALLEST_GROUP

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


def grouped_survival(numbers: pd.DataFrame, name: Sequence[str]) -> Drawn:
    """Kaplan-Meier estimates at round times, with five still at risk, and no event or five or more since the last."""
    time, score = (name[1], "predicted risk") if name[0] == "risk" else (name[2], "PC1")
    times = np.asarray(MaxNLocator(MOST_GROUPS).tick_values(0, numbers["time"].max()))
    with drawing(5.4, 3.4) as figure:
        axes, rows = figure.subplots(), []
        for tertile, curve in numbers.groupby("tertile"):
            events = (curve["at_risk"] * (1 - curve["survival"] / curve["survival"].shift())).fillna(0).round().cumsum()
            size, before = curve["at_risk"].iloc[0], 0
            points = [{"tertile": tertile, "patients": size, "time": 0.0, "survival": 1.0}]
            for moment in times[times > 0]:
                last = np.searchsorted(curve["time"], moment, side="right") - 1
                # Whoever is at risk at the curve's next point is at risk now.
                followed = curve["at_risk"].iloc[last + 1 :].max() >= SMALLEST_GROUP
                if followed and not 0 < events.iloc[last] - before < SMALLEST_GROUP:
                    points.append(points[0] | {"time": moment, "survival": curve["survival"].iloc[last]})
                    before = events.iloc[last]
            if len(points) > 1:
                shown, label = pd.DataFrame(points), f"{THIRDS[tertile - 1]} (n = {size})"
                dotted_line(axes, shown["time"], shown["survival"], label, ink=tertile - 1, dashes=tertile - 1)
                rows += points
        axes.set(xlabel=wrapped(time.partition(":")[0], 50), ylabel="Share without an event", ylim=(0, 1.02))
        axes.set_xlim(left=0)
        lacking = " (the rest have too few events)" * (len(axes.lines) < len(THIRDS))
        figure.legend(handles=axes.lines, loc="outside upper center", ncols=3, title=f"Third of {score}{lacking}")
        return drawn(figure, pd.DataFrame(rows, columns=["tertile", "patients", "time", "survival"]), GROUPED, *name)


def dotted_line(axes: Axes, x: pd.Series, y: pd.Series, label: str, *, ink: int, dashes: int) -> None:
    axes.plot(x, y, "o", ms=3.5, color=PALETTE[ink % len(PALETTE)], ls=LINES[dashes % len(LINES)], label=label)
