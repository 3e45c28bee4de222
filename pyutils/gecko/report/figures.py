"""GECKO's charts, as SVG."""

from collections.abc import Iterator
from itertools import cycle

import pandas as pd

from pyutils.display.drawing import DARK_GREY, PALETTE, Drawn, drawing, drawn, wrapped
from pyutils.gecko.settings import ANCHORED

MARKERS = "osD^vPX*"
# The one embedding by which each method is drawn beside the others.
COMPARED = dict.fromkeys(("gecko", "gecko_genes", ANCHORED), "ensemble")
COMPARED |= dict.fromkeys(("mean", "abmil", "tangle", "intra", "panther"), "deep") | {"top_k_prior": "concept"}


def shots_figures(summary: pd.DataFrame) -> Iterator[Drawn]:
    curves = dict(list(summary.groupby(["method", "embedding"])))
    if parts := {name: curves["gecko", name] for name in ("ensemble", "deep", "concept") if ("gecko", name) in curves}:
        yield _figure("embeddings", "The embeddings of gecko", parts)
    if not COMPARED.items().isdisjoint(curves):
        # Scores with no probe come from a method's concepts, whichever embedding is probed.
        zero = summary[(summary["shots"] == 0) & (summary["embedding"] == "concept")]
        compared = {
            method: pd.concat([zero[zero["method"] == method], curves[method, embedding].query("shots != 0")])
            for method, embedding in COMPARED.items()
            if (method, embedding) in curves
        }
        yield _figure("baselines", "Against the baselines", compared)


def _figure(file: str, title: str, curves: dict[str, pd.DataFrame]) -> Drawn:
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
