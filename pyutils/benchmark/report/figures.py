"""The paper's charts of one target: against the controls, and against chance."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from pyutils.benchmark.tables import Score
from pyutils.display.drawing import BLUE, DARK_GREY, GREY, ORANGE, Drawn, drawing, drawn, wrapped
from pyutils.stats.estimate import Estimate
from pyutils.verdict.scores import Measures, Significance

SHOWN = ["target", "features", "split", "n", "rho", "ci_low", "ci_high", "p"]
TITLE_WIDTH = 38
MEASURE_NAMES = {"rho": "ρ", "auc": "AUC", "c_index": "C-index"}


def rho_of(measures: Measures | None) -> Estimate:
    return (measures and measures.rho) or Estimate(np.nan)


def mark(axes: Axes, score: Estimate, y: float, ink: str, marker: str = "o", *, filled: bool = True) -> None:
    """A dot on the line of its interval."""
    axes.plot([score.low, score.high], [y, y], color=ink, lw=1.6)
    axes.plot(score.value, y, marker, color=ink, mfc=ink if filled else "white", ms=6 if marker == "o" else 4)


def titled(axes: Axes, title: str) -> None:
    axes.figure.suptitle(wrapped(title, TITLE_WIDTH), weight="bold")


def null_figure(
    cells: Sequence[Score], nulls: Sequence[np.ndarray], significant: Sequence[bool], *, simulated: bool
) -> Drawn:
    """Each representation's score and interval over the histogram of its permuted scores."""
    chance = 0.5 if cells[0].kind == "classes" else 0
    with drawing(5.4, 1.05 + 0.62 * len(cells) + _title_height(cells)) as figure:
        axes, bars, lowest = figure.subplots(), [], chance - 0.5
        for y, (cell, null) in enumerate(zip(cells, nulls, strict=True)):
            counts, edges = np.histogram(null, bins=np.linspace(-1, 1, 81))
            bins = pd.DataFrame(
                {"null_from": edges[:-1].round(3), "null_to": edges[1:].round(3), "permutations": counts}
            )
            bars.append(_numbers([cell]).merge(bins[counts > 0], how="cross"))
            axes.stairs(y + 0.3 - 0.75 * counts / counts.max(), edges, baseline=y + 0.3, fill=True, color=GREY, lw=0)
            score = cell.measures.main if chance and cell.measures else rho_of(cell.measures)
            mark(axes, score, y, BLUE, filled=significant[y])
            lowest = min(lowest, score.low - 0.03, np.quantile(null, 0.001) - 0.03)
        axes.axvline(chance, color="black", lw=0.6)
        axes.set(xlim=(lowest, 1), ylim=(len(cells) - 0.55, -0.55))
        _label(axes, cells, simulated=simulated)
        if chance:
            axes.set_xlabel("AUC, weighted over the classes")
        return drawn(figure, pd.concat(bars), "chance", cells[0].target)


def controls_figure(cells: Sequence[Score], on_unseen_sites: Sequence[Score], *, simulated: bool) -> Drawn:
    """ρ and its interval for each embedding and control, and beside it the same with sites held out."""
    unseen = {cell.features: cell for cell in on_unseen_sites}
    numbers = _numbers([*cells, *(unseen[cell.features] for cell in cells if cell.features in unseen)])
    with drawing(5.4, 1.5 + 0.3 * len(cells) + _title_height(cells)) as figure:
        axes = figure.subplots()
        for y, cell in enumerate(cells):
            mark(axes, rho_of(cell.measures), y - 0.13 * bool(unseen), DARK_GREY if cell.role == "control" else BLUE)
            if cell.features in unseen:
                mark(axes, rho_of(unseen[cell.features].measures), y + 0.2, ORANGE, "D")
        axes.axvline(0, color="black", lw=0.6)
        axes.set(xlim=(min(-0.3, numbers["ci_low"].min() - 0.03), 1), ylim=(len(cells) - 0.4, -0.6))
        _label(axes, cells, simulated=simulated)
        if unseen:
            marks = {"embedding": (BLUE, "o"), "control": (DARK_GREY, "o"), "unseen hospitals": (ORANGE, "D")}
            keys = [Line2D([], [], color=ink, marker=marker, ms=4.5) for ink, marker in marks.values()]
            figure.legend(keys, marks, loc="outside lower center", ncols=3)
        return drawn(figure, numbers, "controls", cells[0].target)


def uncorrected(cells: Sequence[Score]) -> list[Score]:
    """A figure is drawn from these, which do not change when another target is added."""
    return [replace(cell, test=cell.test and Significance(cell.test.p)) for cell in cells]


def with_holm(figure: Drawn, cells: Sequence[Score]) -> Drawn:
    """Add the cells' corrected p to a figure's numbers."""
    holm = {(row.features, row.cell.split): row.test and row.test.p_holm for row in cells}
    rows = zip(figure.numbers["features"].to_pylist(), figure.numbers["split"].to_pylist(), strict=True)
    return replace(figure, numbers=figure.numbers.add_column(len(SHOWN), "p_holm", [[holm[row] for row in rows]]))


def _numbers(cells: Sequence[Score]) -> pd.DataFrame:
    rows = [
        (row.target, row.features, row.cell.split, row.n, *rho_of(row.measures), row.test and row.test.p)
        for row in cells
    ]
    return pd.DataFrame(rows, columns=SHOWN)


def _label(axes: Axes, cells: Sequence[Score], *, simulated: bool) -> None:
    measure = {"classes": "Mean Spearman ρ", "survival": "Pearson r"}.get(cells[0].kind or "", "Spearman ρ")
    axes.set_xlabel(f"{measure}, predicted against {'simulated' if simulated else 'measured'}")
    axes.set_yticks(range(len(cells)), [wrapped(cell.features, 26) for cell in cells])
    titled(axes, cells[0].target)


def _title_height(cells: Sequence[Score]) -> float:
    return 0.2 * wrapped(cells[0].target, TITLE_WIDTH).count("\n")
