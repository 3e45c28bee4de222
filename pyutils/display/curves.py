"""Kaplan-Meier curves."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from pyutils.display.drawing import PALETTE, Drawn, drawing, drawn, wrapped
from pyutils.display.sharing import GROUPED, MOST_GROUPS, SMALLEST_GROUP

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


def grouped_survival(numbers: pd.DataFrame, name: Sequence[str]) -> Drawn:
    """Kaplan-Meier estimates at round times, with five still at risk, and no event or five or more since the last."""
    time, score = (name[1], "predicted risk") if name[0] == "risk" else (name[2], "PC1")
    times = np.asarray(MaxNLocator(MOST_GROUPS).tick_values(0, numbers["time"].max()))
    with drawing(5.4, 3.4) as figure:
        axes, rows = figure.subplots(), []
        for tertile, own in numbers.groupby("tertile"):
            events = (own["at_risk"] * (1 - own["survival"] / own["survival"].shift())).fillna(0).round().cumsum()
            size, before = own["at_risk"].iloc[0], 0
            points = [{"tertile": tertile, "patients": size, "time": 0.0, "survival": 1.0}]
            for moment in times[times > 0]:
                last = np.searchsorted(own["time"], moment, side="right") - 1
                # Whoever is at risk at the curve's next point is at risk now.
                followed = own["at_risk"].iloc[last + 1 :].max() >= SMALLEST_GROUP
                if followed and not 0 < events.iloc[last] - before < SMALLEST_GROUP:
                    points.append(points[0] | {"time": moment, "survival": own["survival"].iloc[last]})
                    before = events.iloc[last]
            if len(points) > 1:
                curve, label = pd.DataFrame(points), f"{THIRDS[tertile - 1]} (n = {size})"
                dotted_line(axes, curve["time"], curve["survival"], label, ink=tertile - 1, dashes=tertile - 1)
                rows += points
        axes.set(xlabel=wrapped(time.partition(":")[0], 50), ylabel="Share without an event", ylim=(0, 1.02))
        axes.set_xlim(left=0)
        lacking = " (the rest have too few events)" * (len(axes.lines) < len(THIRDS))
        figure.legend(handles=axes.lines, loc="outside upper center", ncols=3, title=f"Third of {score}{lacking}")
        return drawn(figure, pd.DataFrame(rows, columns=["tertile", "patients", "time", "survival"]), GROUPED, *name)


def dotted_line(axes: Axes, x: pd.Series, y: pd.Series, label: str, *, ink: int, dashes: int) -> None:
    axes.plot(x, y, "o", ms=3.5, color=PALETTE[ink % len(PALETTE)], ls=LINES[dashes % len(LINES)], label=label)
