"""The pictures of all targets, and of all genes, at once."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.patches import Patch

from pyutils.benchmark.tables import LIMITS, measure_of
from pyutils.display.drawing import BLUE, DARK_GREY, GREY, ORANGE, PALETTE, Drawn, drawing, drawn, wrapped
from pyutils.tables.families import DEPTH, GATES, KNOWN, Gate
from pyutils.tables.parquet import Row
from pyutils.verdict.rule import ALPHA, NEGATIVE, Outcome
from pyutils.verdict.wording import scored

MOST_RANKED, MOST_GATED = 12, 60
INKS = {Outcome.BEYOND_CONTROLS: BLUE, Outcome.IMPRECISE_CONTROLS: BLUE} | dict.fromkeys(NEGATIVE.values(), ORANGE)
AXES = {"rho": "ρ, predicted against {}", "auc": "AUC", "c_index": "C-index"}
# The controls, in the few words that fit above a column.
HEADINGS = {"site": "hospital", "technical": "technique", DEPTH: "technique", KNOWN: "what is known"}


def gates_figure(targets: Sequence[Row]) -> Drawn:
    """What is left of each signal at each gate. The targets that got farthest come first."""
    shown = sorted(targets, key=lambda target: list(Outcome).index(target["verdict"]["verdict"]))[:MOST_GATED]
    stages = [None, *(gate for gate in Gate if any(gate in target["left"] for target in shown))]
    names, numbers = [wrapped(target["title"], 26) for target in shown], []
    verdicts = [wrapped(target["words"], 30) for target in shown]
    places, height = _rows(names, verdicts)
    with drawing(10.5, 1.0 + height) as figure:
        panels = figure.subplots(
            1, len(stages) + 1, sharey=True, width_ratios=[*[1] * len(stages), 2.3], squeeze=False
        )[0]
        for axes, gate in zip(panels, stages, strict=False):
            for y, target in zip(places, shown, strict=True):
                if not (left := target["left"].get(gate)):
                    axes.text(0.02, y, "not checked", va="center", color=DARK_GREY, size=8)
                    continue
                remains = left["p_holm"] <= ALPHA
                axes.barh(y, max(left["rho"], 0), 0.17, color=BLUE if remains else GREY)
                axes.plot(np.clip([left["ci_low"], left["ci_high"]], 0, 1), [y, y], color="black", lw=0.8)
                numbers.append(
                    {"target": target["name"], "after": gate.name.lower() if gate else "nothing", "shown": remains}
                    | {name: left[name] for name in ("n", "rho", "ci_low", "ci_high")}
                )
            after = "Left after" if stages.index(gate) == 1 else "…and after"
            axes.set_title(f"{after}\n{_heading(gate, shown)}" if gate else "All of\nthe signal", size=9)
            axes.set_xticks([0, 0.5, 1], ["0", "0.5", "1"], size=8)
            axes.set_xlim(0, 1)
            axes.tick_params(left=False)
        for y, target, words in zip(places, shown, verdicts, strict=True):
            outcome = target["verdict"]["verdict"]
            weight = "bold" if outcome == Outcome.BEYOND_CONTROLS else "normal"
            panels[-1].text(0, y, scored(target["score"]), va="center", size=9)
            panels[-1].text(0.3, y, words, va="center", color=INKS.get(outcome, "black"), weight=weight, size=9)
        for x, title in ((0, "Score"), (0.3, "Verdict")):
            panels[-1].annotate(title, (x, 1), (0, 6), "axes fraction", "offset points", size=9, weight="bold")
        panels[-1].set_axis_off()
        panels[0].set_yticks(places, names, size=9)
        panels[0].set_ylim(height, 0)
        keys = [Patch(color=BLUE, label="more than chance"), Patch(color=GREY, label="could be chance")]
        title = (
            "A bar is the correlation between what is left of the prediction and of the target, with its 95% interval"
        )
        figure.legend(handles=keys, loc="outside lower left", ncols=2, title=title, title_fontsize=9, alignment="left")
        return drawn(figure, pd.DataFrame(numbers), "gates")


def _heading(gate: Gate, targets: Sequence[Row]) -> str:
    """Only of controls that some target had."""
    given = {name for target in targets if gate in target["left"] for name in target["left"][gate]["given"].split(", ")}
    return ", ".join(dict.fromkeys(HEADINGS.get(name, "tissues and cells") for name in GATES[gate] if name in given))


def _rows(*columns: Sequence[str]) -> tuple[np.ndarray, float]:
    """In inches: the middle of each row of these wrapped texts, and the height of all."""
    heights = np.array([0.25 + 0.13 * max(text.count("\n") for text in row) for row in zip(*columns, strict=True)])
    return np.cumsum(heights) - heights / 2, float(heights.sum())


def ranking_figure(targets: Sequence[Row], *, simulated: bool, label: str) -> Drawn:
    """The best targets, on an axis for each measure: the `score`, and the strongest control or `rival`."""
    groups = {
        measure: group
        for measure in AXES
        if (group := [target for target in targets[:MOST_RANKED] if measure_of(target["score"]) == measure])
    }
    names = {measure: [wrapped(target["title"], 44) for target in group] for measure, group in groups.items()}
    heights, numbers = [_rows(texts)[1] for texts in names.values()], []
    with drawing(10.5, 0.35 + sum(heights) + 0.6 * len(groups)) as figure:
        panels = figure.subplots(len(groups), height_ratios=heights, squeeze=False)[:, 0]
        for axes, (measure, group) in zip(panels, groups.items(), strict=True):
            (places, height), chance = _rows(names[measure]), 0 if measure == "rho" else 0.5
            for y, target in zip(places, group, strict=True):
                score, rival = target["score"], target["rival"] or {}
                axes.plot([score[f"{LIMITS[measure]}_{end}"] for end in ("low", "high")], [y, y], color=BLUE, lw=2)
                axes.plot(score[measure], y, "o", color=BLUE, label=label)
                if rival:
                    axes.plot(rival[measure], y, "D", color=DARK_GREY, mfc="white", ms=5.5, label="strongest control")
                beside = rival.get("name") or target["words"]
                axes.text(1.01, y, beside, transform=axes.get_yaxis_transform(), va="center", color=DARK_GREY, size=9)
                numbers.append(
                    {"target": target["name"]}
                    | {name: score.get(name) for name in ("features", "rho", "ci_low", "ci_high", "auc", "c_index")}
                    | {
                        "control": rival.get("name"),
                        "rho_control": rival.get("rho"),
                        "control_score": rival.get(measure),
                    }
                    | {"verdict": (target["verdict"] or {}).get("verdict", "")}
                )
            axes.axvline(chance, color="black", lw=0.6)
            axes.set(xlim=(min(axes.get_xlim()[0], chance - 0.05), 1), ylim=(height, 0))
            axes.set_xlabel(AXES[measure].format("simulated" if simulated else "measured"))
            axes.set_yticks(places, names[measure], size=8.5)
            axes.grid(axis="y", color="#eef0f3")
        keys = {text: mark for axes in panels for mark, text in zip(*axes.get_legend_handles_labels(), strict=True)}
        figure.legend(keys.values(), keys, loc="outside upper center", ncols=2)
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
