"""The benchmark's charts, as SVG."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from pyutils.display.drawing import BLUE, DARK_GREY, GREY, ORANGE, Drawn, drawing, drawn, wrapped

SHOWN = ["target", "features", "split", "n", "rho", "ci_low", "ci_high", "p"]
# A figure is given only these of a score, which do not change when another target is added.
DRAWN = (*SHOWN, "kind", "role", "statistic")
TITLE_WIDTH = 38


def null_figure(cells: Sequence[Mapping[str, Any]], *, simulated: bool) -> Drawn:
    """One target: each representation's ρ and interval over the histogram of its permuted scores, `null`."""
    # Several classes are tested on the plain mean of their AUCs, which has no interval.
    value, chance = ("statistic", 0.5) if cells[0].get("kind") == "classes" else ("rho", 0)
    with drawing(5.4, 1.05 + 0.62 * len(cells) + _title_height(cells)) as figure:
        axes, bars = figure.subplots(), []
        for row, cell in enumerate(cells):
            counts, edges = np.histogram(cell["null"], bins=np.linspace(-1, 1, 81))
            bins = pd.DataFrame(
                {"null_from": edges[:-1].round(3), "null_to": edges[1:].round(3), "permutations": counts}
            )
            bars.append(pd.DataFrame([cell])[SHOWN].merge(bins[counts > 0], how="cross"))
            axes.stairs(
                row + 0.3 - 0.75 * counts / counts.max(), edges, baseline=row + 0.3, fill=True, color=GREY, lw=0
            )
            if not chance:
                axes.plot([cell["ci_low"], cell["ci_high"]], [row, row], color=BLUE, lw=2)
            axes.plot(cell[value], row, "o", color=BLUE, mfc=BLUE if cell["significant"] else "white", ms=7)
        lowest = min(min(cell[value], cell["ci_low"] + chance, np.quantile(cell["null"], 0.001)) for cell in cells)
        axes.axvline(chance, color="black", lw=0.6)
        axes.set(xlim=(min(chance - 0.5, lowest - 0.03), 1), ylim=(len(cells) - 0.55, -0.55))
        _label(axes, cells, simulated=simulated)
        if chance:
            axes.set_xlabel("Mean AUC over the classes")
        return drawn(figure, pd.concat(bars), "chance", cells[0]["target"])


def controls_figure(
    cells: Sequence[Mapping[str, Any]], held_out: Mapping[str, Mapping[str, Any]], *, simulated: bool
) -> Drawn:
    """One target: ρ and its interval for each embedding and control, and beside it the same with sites held out."""
    with drawing(5.4, 1.5 + 0.3 * len(cells) + _title_height(cells)) as figure:
        axes = figure.subplots()
        lowest = -0.3
        for row, cell in enumerate(cells):
            colour = BLUE if cell["role"] != "control" else DARK_GREY
            marks = [(cell, row - 0.13 * bool(held_out), colour, "o")]
            marks += [(held_out[cell["features"]], row + 0.2, ORANGE, "D")] if cell["features"] in held_out else []
            for shown, y, ink, marker in marks:
                axes.plot([shown["ci_low"], shown["ci_high"]], [y, y], color=ink, lw=1.6)
                axes.plot(shown["rho"], y, marker, color=ink, ms=5.5 if marker == "o" else 4)
                lowest = min(lowest, shown["ci_low"] - 0.03)
        axes.axvline(0, color="black", lw=0.6)
        axes.set(xlim=(lowest, 1), ylim=(len(cells) - 0.4, -0.6))
        _label(axes, cells, simulated=simulated)
        if held_out:
            keys = [
                Line2D([], [], color=ink, marker=mark, ms=4.5)
                for ink, mark in ((BLUE, "o"), (DARK_GREY, "o"), (ORANGE, "D"))
            ]
            figure.legend(keys, ["embedding", "control", "unseen hospitals"], loc="outside lower center", ncols=3)
        unseen = [held_out[cell["features"]] for cell in cells if cell["features"] in held_out]
        return drawn(figure, pd.DataFrame([*cells, *unseen])[SHOWN], "controls", cells[0]["target"])


def with_holm(figure: Drawn, cells: Sequence[Mapping[str, Any]]) -> Drawn:
    """Add the cells' corrected p to a figure's numbers."""
    holm = {(cell["features"], cell["split"]): cell["p_holm"] for cell in cells}
    rows = zip(figure.numbers["features"].to_pylist(), figure.numbers["split"].to_pylist(), strict=True)
    return replace(figure, numbers=figure.numbers.add_column(len(SHOWN), "p_holm", [[holm[row] for row in rows]]))


def _label(axes: Axes, cells: Sequence[Mapping[str, Any]], *, simulated: bool) -> None:
    measure = {"classes": "Mean Spearman ρ", "survival": "Pearson r"}.get(cells[0].get("kind", ""), "Spearman ρ")
    axes.set_xlabel(f"{measure}, predicted against {'simulated' if simulated else 'measured'}")
    axes.set_yticks(range(len(cells)), [wrapped(cell["features"], 26) for cell in cells])
    axes.figure.suptitle(wrapped(cells[0]["target"], TITLE_WIDTH), weight="bold")


def _title_height(cells: Sequence[Mapping[str, Any]]) -> float:
    return 0.2 * wrapped(cells[0]["target"], TITLE_WIDTH).count("\n")
