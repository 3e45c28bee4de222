"""For `share/`, the figures that have a mark for each patient, drawn again from groups of five or more."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from pyutils.benchmark.report.figures import TITLE_WIDTH
from pyutils.display.curves import LINES, THIRDS
from pyutils.display.drawing import BLUE, GREY, PALETTE, Drawn, drawing, drawn, wrapped

SMALLEST_GROUP, MOST_GROUPS = 5, 10


def grouped_scatter(numbers: pd.DataFrame, name: Sequence[str]) -> Drawn:
    """The mean of each tenth of the predictions, or of fewer parts."""
    rows, parts = numbers.sort_values("predicted", kind="stable"), min(len(numbers) // SMALLEST_GROUP, MOST_GROUPS)
    groups = rows.groupby(np.arange(len(rows)) * parts // len(rows))
    table = groups.mean().assign(error=groups["observed"].sem(), patients=groups.size())
    with drawing(5.4, 3.6) as figure:
        axes = figure.subplots()
        axes.errorbar(table["predicted"], table["observed"], table["error"], color=BLUE, fmt="o", ms=5, lw=1)
        axes.axline((rows["predicted"].mean(),) * 2, slope=1, color=GREY, lw=1, zorder=0)
        axes.set(xlabel=f"Predicted, in {parts} groups of patients", ylabel="True mean, with its standard error")
        figure.suptitle(wrapped(name[1], TITLE_WIDTH), weight="bold")
        return drawn(figure, table, "grouped", *name)


def grouped_roc(numbers: pd.DataFrame, name: Sequence[str]) -> Drawn:
    """Each curve at a few thresholds. The AUC is that of the whole curve."""
    with drawing(5.4, 3.6 + 0.1 * max(numbers["class"].nunique() - 12, 0)) as figure:
        axes, curves = figure.subplots(), []
        for at, (label, own) in enumerate(numbers.groupby("class", sort=False)):
            counts = own[["false_positives", "true_positives"]].to_numpy()
            if counts[-1].min() >= SMALLEST_GROUP:
                area = np.trapezoid(own["true_positive_rate"], own["false_positive_rate"])
                curves.append(points := own.iloc[_apart(counts)])
                rates = points["false_positive_rate"], points["true_positive_rate"]
                _line(axes, *rates, f"{wrapped(label, 18)}: {area:.2f}", ink=at, dashes=at // len(PALETTE))
        axes.plot([0, 1], [0, 1], color=GREY, lw=1, zorder=0)
        axes.set(xlabel="False positive rate", ylabel="True positive rate", xlim=(0, 1), ylim=(0, 1.01))
        axes.legend(handles=axes.lines[: len(curves)], loc="upper left", bbox_to_anchor=(1, 1), title="AUC")
        figure.suptitle(wrapped(name[1], TITLE_WIDTH), weight="bold")
        return drawn(figure, pd.concat([numbers[:0], *curves]), "grouped", *name)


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
                _line(axes, curve["time"], curve["survival"], label, ink=tertile - 1, dashes=tertile - 1)
                rows += points
        axes.set(xlabel=wrapped(time.partition(":")[0], 50), ylabel="Share without an event", ylim=(0, 1.02))
        axes.set_xlim(left=0)
        lacking = " (the rest have too few events)" * (len(axes.lines) < len(THIRDS))
        figure.legend(handles=axes.lines, loc="outside upper center", ncols=3, title=f"Third of {score}{lacking}")
        return drawn(figure, pd.DataFrame(rows, columns=["tertile", "patients", "time", "survival"]), "grouped", *name)


def _line(axes: Axes, x: pd.Series, y: pd.Series, label: str, *, ink: int, dashes: int) -> None:
    axes.plot(x, y, "o", ms=3.5, color=PALETTE[ink % len(PALETTE)], ls=LINES[dashes % len(LINES)], label=label)


def _apart(counts: np.ndarray) -> list[int]:
    """Rows of `(points, classes)` running totals, between which each class has either nobody or a whole group."""

    def is_whole(step: np.ndarray) -> bool:
        return bool(step.any() and ((step == 0) | (step >= SMALLEST_GROUP)).all())

    kept, least = [0], counts[-1].sum() / (2 * MOST_GROUPS)
    for at in range(1, len(counts) - 1):
        step = counts[at] - counts[kept[-1]]
        if step.sum() >= least and is_whole(step) and is_whole(counts[-1] - counts[at]):
            kept.append(at)
    return [*kept, len(counts) - 1]
