"""GECKO's charts, as SVG."""

from itertools import cycle

import pandas as pd

from pyutils.display.drawing import DARK_GREY, PALETTE, Drawn, drawing, drawn, wrapped

MARKERS = "osD^vPX*"


def shots_figure(file: str, title: str, curves: dict[str, pd.DataFrame]) -> Drawn:
    """AUC against the labels of each class. Each curve is rows of `summary`; the first also shows its interval."""
    steps = sorted({shots for rows in curves.values() for shots in rows["shots"].dropna()})
    with drawing(5.6, 3.6) as figure:
        axes = figure.subplots()
        for at, ((name, rows), ink, marker) in enumerate(zip(curves.items(), cycle(PALETTE), cycle(MARKERS))):
            x = pd.Series([len(steps) if pd.isna(shots) else steps.index(shots) for shots in rows["shots"]], rows.index)
            probed = rows["shots"] != 0
            axes.plot(x[probed], rows["auc"][probed], color=ink, marker=marker, ms=4, lw=1.3, label=wrapped(name, 28))
            axes.plot(x[~probed], rows["auc"][~probed], color=ink, marker=marker, ms=5, ls="")
            if at == 0:
                axes.fill_between(
                    x[probed], rows["ci_low"][probed], rows["ci_high"][probed], color=ink, alpha=0.12, lw=0
                )
        axes.axhline(0.5, color=DARK_GREY, lw=0.7, ls=":")
        axes.set_xticks(range(len(steps) + 1), [*(f"{shots:.0f}" for shots in steps), "all"])
        axes.set(title=title, xlabel="Labelled patients of each class for the probe", ylabel="AUC")
        axes.set_ylim(top=1.01)
        figure.legend(loc="outside right upper")
        numbers = pd.concat(curves.values())[["method", "embedding", "shots", "auc", "ci_low", "ci_high"]]
        return drawn(figure, numbers.astype({"shots": "Int64"}), "gecko", file)
