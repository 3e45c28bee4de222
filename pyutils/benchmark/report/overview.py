"""The pictures of all targets at once."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.patches import Patch

from pyutils.benchmark.report.figures import MEASURE_NAMES, rho_of
from pyutils.benchmark.report.view import Source, Target
from pyutils.display.drawing import BLUE, DARK_GREY, GREY, ORANGE, Drawn, drawing, drawn, wrapped
from pyutils.tables.families import DEPTH, GATES, KNOWN, Gate
from pyutils.verdict.rule import ALPHA, NEGATIVE, Outcome
from pyutils.verdict.scores import Measures
from pyutils.verdict.wording import scored

MOST_RANKED, MOST_GATED = 12, 60
INKS: dict[str, str] = {Outcome.BEYOND_CONTROLS: BLUE, Outcome.IMPRECISE_CONTROLS: BLUE}
INKS |= dict.fromkeys(NEGATIVE.values(), ORANGE)
LABELS = {Source.FITTED: "slides", Source.SAVED: "saved model, in this cohort", Source.GIVEN: "predictions"}
# The controls, in the few words that fit above a column.
HEADINGS = {"site": "hospital", "technical": "technique", DEPTH: "technique", KNOWN: "what is known"}


def gates_figure(targets: Sequence[Target]) -> Drawn:
    """What is left of each signal at each gate. The targets that got farthest come first."""
    shown = sorted(targets, key=lambda target: [*Outcome].index(Outcome(_outcome(target))))[:MOST_GATED]
    left = pd.DataFrame(
        [row for target in shown for row in _left(target)],
        columns=["target", "after", "shown", "n", "rho", "ci_low", "ci_high"],
    )
    stages = {"nothing": "All of\nthe signal"}
    for gate in (gate for gate in Gate if gate.name.lower() in set(left["after"])):
        stages[gate.name.lower()] = f"{'…and after' if len(stages) > 1 else 'Left after'}\n{_heading(gate, shown)}"
    names, verdicts = [wrapped(target.title, 26) for target in shown], [wrapped(target.words, 30) for target in shown]
    places, height = _rows(names, verdicts)
    with drawing(10.5, 1.0 + height) as figure:
        *panels, last = figure.subplots(1, len(stages) + 1, sharey=True, width_ratios=[*[1] * len(stages), 2.3])
        by_stage = []
        for axes, (stage, title) in zip(panels, stages.items(), strict=True):
            by_stage.append(rows := left[left["after"] == stage])
            y = pd.Series(places, [target.name for target in shown])
            checked = y[rows["target"]].to_numpy()
            axes.barh(checked, rows["rho"].clip(0), 0.17, color=np.where(rows["shown"], BLUE, GREY))
            axes.hlines(checked, rows["ci_low"].clip(0, 1), rows["ci_high"].clip(0, 1), color="black", lw=0.8)
            for place in y.drop(rows["target"]):
                axes.text(0.02, place, "not checked", va="center", color=DARK_GREY, size=8)
            axes.set_title(title, size=9)
            axes.set_xticks([0, 0.5, 1], ["0", "0.5", "1"], size=8)
            axes.set_xlim(0, 1)
            axes.tick_params(left=False)
        for place, target, words in zip(places, shown, verdicts, strict=True):
            weight = "bold" if _outcome(target) == Outcome.BEYOND_CONTROLS else "normal"
            last.text(0, place, scored(_measures(target)), va="center", size=9)
            last.text(0.3, place, words, va="center", color=INKS.get(_outcome(target), "black"), weight=weight, size=9)
        for x, title in ((0, "Score"), (0.3, "Verdict")):
            last.annotate(title, (x, 1), (0, 6), "axes fraction", "offset points", size=9, weight="bold")
        last.set_axis_off()
        panels[0].set_yticks(places, names, size=9)
        panels[0].set_ylim(height, 0)
        keys = [Patch(color=BLUE, label="more than chance"), Patch(color=GREY, label="could be chance")]
        title = (
            "A bar is the correlation between what is left of the prediction and of the target, with its 95% interval"
        )
        figure.legend(handles=keys, loc="outside lower left", ncols=2, title=title, title_fontsize=9, alignment="left")
        return drawn(figure, pd.concat(by_stage), "gates")


def _outcome(target: Target) -> str:
    return target.verdict.verdict if target.verdict else ""


def _measures(target: Target) -> Measures:
    assert target.measures, "only targets with a score are drawn"
    return target.measures


def _left(target: Target) -> list[tuple[str, str, bool, int, float, float, float]]:
    tests = [("nothing", target.score.test, target.score.n, _measures(target).rho)] if target.score else []
    tests += [(Gate(row.gate).name.lower(), row.test, row.n, row.rho) for row in target.tables.adjusted]
    return [(target.name, after, test.p_holm <= ALPHA, n, *rho) for after, test, n, rho in tests if test and rho]


def _heading(gate: Gate, targets: Sequence[Target]) -> str:
    """Only of controls that some target had."""
    rows = (row for target in targets for row in target.tables.adjusted if row.gate == gate and row.rho)
    used = {family for row in rows for family in row.families}
    return ", ".join(dict.fromkeys(HEADINGS.get(name, "tissues and cells") for name in GATES[gate] if name in used))


def _rows(*columns: Sequence[str]) -> tuple[np.ndarray, float]:
    """In inches: the middle of each row of these wrapped texts, and the height of all."""
    heights = np.array([0.25 + 0.13 * max(text.count("\n") for text in row) for row in zip(*columns, strict=True)])
    return np.cumsum(heights) - heights / 2, float(heights.sum())


def ranking_figure(targets: Sequence[Target], source: Source, *, simulated: bool) -> Drawn:
    """The best targets, on an axis for each measure, beside the strongest control and any score in training."""
    label = LABELS[source] if any(target.verdict for target in targets) else "best control"
    groups = {
        measure: group
        for measure in MEASURE_NAMES
        if (group := [target for target in targets[:MOST_RANKED] if _measures(target).name == measure])
    }
    names = {measure: [wrapped(target.title, 44) for target in group] for measure, group in groups.items()}
    heights = [_rows(texts)[1] for texts in names.values()]
    with drawing(10.5, 0.35 + sum(heights) + 0.6 * len(groups)) as figure:
        panels = figure.subplots(len(groups), height_ratios=heights, squeeze=False)[:, 0]
        for axes, (measure, group) in zip(panels, groups.items(), strict=True):
            (places, height), chance = _rows(names[measure]), _measures(group[0]).chance
            for y, target in zip(places, group, strict=True):
                score = _measures(target).main
                axes.plot([score.low, score.high], [y, y], color=BLUE, lw=2)
                axes.plot(score.value, y, "o", color=BLUE, label=label)
                if target.training and target.training.measures:
                    axes.plot(target.training.measures.main.value, y, "|", color=ORANGE, ms=12, mew=2, label="in training")
                if rival := target.rival and target.rival.measures:
                    axes.plot(rival.main.value, y, "D", color=DARK_GREY, mfc="white", ms=5.5, label="strongest control")
                beside = target.rival_name or target.words
                axes.text(1.01, y, beside, transform=axes.get_yaxis_transform(), va="center", color=DARK_GREY, size=9)
            axes.axvline(chance, color="black", lw=0.6)
            axes.set(xlim=(min(axes.get_xlim()[0], chance - 0.05), 1), ylim=(height, 0))
            against = f", predicted against {'simulated' if simulated else 'measured'}" * (measure == "rho")
            axes.set_xlabel(MEASURE_NAMES[measure] + against)
            axes.set_yticks(places, names[measure], size=8.5)
            axes.grid(axis="y", color="#eef0f3")
        keys = {text: mark for axes in panels for mark, text in zip(*axes.get_legend_handles_labels(), strict=True)}
        figure.legend(keys.values(), keys, loc="outside upper center", ncols=3)
        return drawn(figure, _ranking_numbers([target for group in groups.values() for target in group]), "ranking")


def _ranking_numbers(targets: Sequence[Target]) -> pd.DataFrame:
    rows = []
    for target in targets:
        score, rival = _measures(target), target.rival and target.rival.measures
        training = target.training and target.training.measures
        rows.append(
            {
                "target": target.name,
                "features": target.score and target.score.features,
                **dict(zip(("rho", "ci_low", "ci_high"), rho_of(score), strict=True)),
                "auc": score.auc and score.auc.value,
                "c_index": score.c_index and score.c_index.value,
                "control": target.rival_name,
                "rho_control": rival and rho_of(rival).value,
                "control_score": rival and rival.main.value,
                "verdict": _outcome(target),
                **({"training_score": training.main.value} if training else {}),
            }
        )
    return pd.DataFrame(rows)
