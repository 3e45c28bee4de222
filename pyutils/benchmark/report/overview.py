"""The pictures of all targets, and of all genes, at once."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pyutils.display.drawing import BLUE, DARK_GREY, GREY, ORANGE, PALETTE, Drawn, drawing, drawn, wrapped
from pyutils.tables.parquet import Row

MOST_RANKED = 12
INKS = {"beyond_controls": BLUE, "confounded": ORANGE}


def ranking_figure(targets: Sequence[Row], *, simulated: bool, label: str) -> Drawn:
    """The best of the ranked targets: each one's `score`, its strongest control or `rival`, and its `words`."""
    shown = targets[:MOST_RANKED]
    names = [wrapped(target["name"], 44) for target in shown]
    verdicts = [wrapped(target["words"], 32) for target in shown]
    heights = np.array(
        [0.24 + 0.14 * max(text.count("\n") for text in own) for own in zip(names, verdicts, strict=True)]
    )
    places = np.cumsum(heights) - heights / 2
    # The margins are fixed, so that the words have their room whatever the names take.
    left, height = 0.025 + 0.0077 * max(len(line) for name in names for line in name.split("\n")), 0.85 + heights.sum()
    with drawing(10.5, height) as figure:
        axes, numbers = figure.add_axes((left, 0.5 / height, (1 - left) / 2.12, heights.sum() / height)), []
        figure.set_layout_engine("none")
        beside = axes.get_yaxis_transform()
        for y, target, words in zip(places, shown, verdicts, strict=True):
            score, rival, verdict = target["score"], target["rival"], (target["verdict"] or {}).get("verdict", "")
            axes.plot([score["ci_low"], score["ci_high"]], [y, y], color=BLUE, lw=2)
            axes.plot(score["rho"], y, "o", color=BLUE, label=label)
            if rival:
                axes.plot(rival["rho"], y, "D", color=DARK_GREY, mfc="white", ms=5.5, label="strongest control")
            notes = [(1.02, words, INKS.get(verdict, "black")), (1.68, rival and rival["name"], DARK_GREY)]
            for x, text, ink in notes:
                weight = "bold" if ink == BLUE else "normal"
                axes.text(x, y, text or "", transform=beside, va="center", color=ink, weight=weight, size=9)
            numbers.append(
                {"target": target["name"]}
                | {name: score[name] for name in ("features", "rho", "ci_low", "ci_high")}
                | {"control": rival and rival["name"], "rho_control": rival and rival["rho"], "verdict": verdict}
            )
        if any(target["rival"] for target in shown):
            for x, text in ((1.02, "Verdict"), (1.68, "Strongest control")):
                axes.text(x, 1.02, text, transform=axes.transAxes, size=9, weight="bold")
        lowest = min(min(row["ci_low"], row["rho_control"] or 0) for row in numbers)
        axes.axvline(0, color="black", lw=0.6)
        axes.set(xlim=(min(lowest, 0) - 0.05, 1), ylim=(heights.sum(), 0))
        axes.set_yticks(places, names, size=8.5)
        axes.grid(axis="y", color="#eef0f3")
        part = f" (the best {len(shown)} of {len(targets):,})" * (len(shown) < len(targets))
        axes.set_xlabel(f"ρ, predicted against {'simulated' if simulated else 'measured'}{part}")
        keys = dict(zip(*axes.get_legend_handles_labels()[::-1], strict=True))
        axes.legend(
            keys.values(), keys, loc="lower left", bbox_to_anchor=(0, 1), ncols=2, borderpad=0, borderaxespad=0.2
        )
        return drawn(figure, pd.DataFrame(numbers), "ranking")


def genes_figure(scores: dict[str, pd.Series], *, encoder: str) -> Drawn:
    """The genes' ρ in each test."""
    edges = np.linspace(-1, 1, 81).round(3)
    counts = pd.DataFrame({test: np.histogram(values, edges)[0] for test, values in scores.items()})
    with drawing(5.4, 3.6) as figure:
        axes = figure.subplots()
        for test, ink, line in zip(counts, PALETTE, ("-", "--", ":", "-."), strict=False):
            axes.stairs(counts[test], edges, color=ink, ls=line, lw=1.5, label=wrapped(test, 70))
        used = edges[:-1][counts.any(axis=1)]
        axes.axvline(0, color="black", lw=0.6)
        axes.set(
            xlabel="ρ, predicted against measured",
            ylabel="Genes",
            title=wrapped(encoder),
            xlim=(used.min() - 0.05, used.max() + 0.1),
        )
        figure.legend(loc="outside lower left")
        return drawn(figure, counts.assign(rho_from=edges[:-1], rho_to=edges[1:]), "genes", encoder)


def pathways_figure(pathways: pd.DataFrame, *, encoder: str, overall: float) -> Drawn:
    """The median ρ of the genes of the first pathways, beside that of all genes, `overall`."""
    shown = pathways.head(MOST_RANKED)
    names = [wrapped(name, 34) for name in shown["pathway"]]
    with drawing(5.4, 1 + 0.27 * len(shown)) as figure:
        axes = figure.subplots()
        axes.barh(range(len(shown)), shown["median_rho"], color=np.where(shown["q"] <= 0.05, BLUE, GREY))
        axes.axvline(overall, color="black", ls="--", lw=1)
        axes.set_yticks(range(len(shown)), names, size=7)
        axes.set(xlabel="Median ρ of its genes", ylim=(len(shown) - 0.4, -0.6))
        return drawn(figure, shown, "gene-pathways", encoder)
