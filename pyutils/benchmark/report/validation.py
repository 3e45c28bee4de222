"""What reviewers ask of one target's model: its calibration and net benefit, its subgroups and its learning curve."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from pyutils.benchmark.report.figures import MEASURE_NAMES, mark, titled
from pyutils.benchmark.report.view import Target
from pyutils.display.drawing import BLUE, DARK_GREY, GREY, PALETTE, Drawn, drawing, drawn, remembered, wrapped
from pyutils.display.sharing import SMALLEST_GROUP
from pyutils.store.memo import Memo
from pyutils.verdict.known import WITHIN
from pyutils.verdict.scores import Measures
from pyutils.verdict.tables import CalibrationPoint, LearningPoint, NetBenefit, Stratum
from pyutils.verdict.wording import variable_name

CALIBRATION, BENEFIT = "calibration", "net benefit"
MOST_STRATA = 30


def validation_figures(target: Target, memo: Memo) -> list[Drawn]:
    tables, figures = target.tables, []
    if tables.calibration_curves:
        numbers = _curves(tables.calibration_curves, tables.net_benefit)
        figures.append(remembered(memo, calibration_figure, numbers, ("calibration", target.name)))
    strata = [row for row in tables.strata if row.n >= SMALLEST_GROUP and np.isfinite(row.measures.main.value)]
    if strata and target.score and target.measures:
        figures.append(remembered(memo, strata_figure, strata, target.measures, target.score.n))
    if len(tables.learning_curves) > 1:
        figures.append(remembered(memo, learning_figure, tables.learning_curves))
    return figures


def _curves(points: Sequence[CalibrationPoint], benefits: Sequence[NetBenefit]) -> pd.DataFrame:
    """Both panels' numbers. Net benefit is drawn only where there is one class to look for."""
    rows = [(CALIBRATION, row.class_ or "an event", row.probability, *row.observed, row.n) for row in points]
    curves = pd.DataFrame(rows, columns=["curve", "class", "probability", "value", "low", "high", "n"])
    if len({row.class_ for row in benefits}) != 1:
        return curves
    benefit = pd.DataFrame(
        [(BENEFIT, row.class_, row.threshold, row.net_benefit, row.treat_all) for row in benefits],
        columns=["curve", "class", "probability", "value", "treat_all"],
    )
    return pd.concat([curves, benefit], ignore_index=True)


def calibration_figure(numbers: pd.DataFrame, name: Sequence[str]) -> Drawn:
    """The last part of its `name` is the target."""
    points, benefits = (numbers[numbers["curve"] == curve] for curve in (CALIBRATION, BENEFIT))
    with drawing(5.4, 3.6 + 0.07 * max(points["class"].nunique() - 3, 0)) as figure:
        axes, *beside = figure.subplots(1, 1 + bool(len(benefits)), squeeze=False)[0]
        for at, (label, curve) in enumerate(points.groupby("class", sort=False)):
            ink, marker = PALETTE[at % len(PALETTE)], "osD"[at // len(PALETTE) % 3]
            axes.vlines(curve["probability"], curve["low"], curve["high"], color=ink, lw=0.8)
            axes.plot(curve["probability"], curve["value"], marker=marker, color=ink, ms=4, label=wrapped(label, 18))
        axes.axline((0, 0), slope=1, color=GREY, lw=1, zorder=0, label="perfect")
        top = min(1.1 * np.nanmax(points[["probability", "value", "high"]].to_numpy(float), initial=0.1), 1.02)
        axes.set(xlabel="Predicted probability", ylabel="Observed share", xlim=(0, top), ylim=(-0.02 * top, top))
        axes.set_title("Calibration", size=10)
        for panel in beside:
            _draw_benefit(panel, benefits)
        figure.legend(loc="outside lower center", ncols=4 if beside else 3, columnspacing=1)
        titled(axes, name[-1])
        return drawn(figure, numbers, *name)


def _draw_benefit(axes: Axes, curve: pd.DataFrame) -> None:
    axes.plot(curve["probability"], curve["value"], color=BLUE)
    axes.plot(curve["probability"], curve["treat_all"], color=DARK_GREY, ls="--", lw=1, label="act on all")
    axes.axhline(0, color="black", ls=":", lw=1, label="act on none")
    top = 1.15 * max(curve["value"].max(), curve["treat_all"].max(), 0.01)
    axes.set(xlabel="Act from this probability", xlim=(0, 1), ylim=(-top / 4, top))
    axes.set_title("Net benefit", size=10)


def strata_figure(strata: Sequence[Stratum], overall: Measures, patients: int) -> Drawn:
    """A forest plot. If there are too many levels, those with the fewest patients give way."""
    largest = sorted(strata, key=lambda row: -row.n)[:MOST_STRATA]
    shown = sorted((row for row in strata if row in largest), key=lambda row: (row.by, row.level == WITHIN))
    labels = [f"All patients ({patients:,})", *(_stratum_name(row) for row in shown)]
    scores = [overall.main, *(row.measures.main for row in shown)]
    with drawing(5.4, 1.2 + 0.2 * len(labels)) as figure:
        axes = figure.subplots()
        for y, (score, is_level) in enumerate(
            zip(scores, [False, *(row.level != WITHIN for row in shown)], strict=True)
        ):
            mark(axes, score, y, *((BLUE, "o") if is_level else ("black", "D")))
        axes.axvline(overall.chance, color="black", lw=0.6)
        axes.axvline(overall.main.value, color=GREY, ls="--", lw=1, zorder=0)
        axes.set_yticks(range(len(labels)), labels, size=8.5)
        axes.set(xlabel=f"{MEASURE_NAMES[overall.name]} [95% interval]", ylim=(len(labels) - 0.4, -0.6))
        axes.set_xlim(right=1.01)
        titled(axes, f"{strata[0].target}, by subgroup")
        keys = [(None, "all patients", patients), *((row.by, row.level, row.n) for row in shown)]
        rows = [(*key, *score) for key, score in zip(keys, scores, strict=True)]
        numbers = pd.DataFrame(rows, columns=["by", "level", "n", overall.name, "low", "high"])
        return drawn(figure, numbers, "strata", strata[0].target)


def _stratum_name(row: Stratum) -> str:
    variable = "hospital" if row.by == "site" else variable_name(row.by)
    name = f"Within each {variable}" if row.level == WITHIN else f"{variable}: {row.level}"
    # One line, which keeps both ends of a long name.
    return f"{name if len(name) <= 34 else f'{name[:23]}…{name[-10:]}'} ({row.n:,})"


def learning_figure(points: Sequence[LearningPoint]) -> Drawn:
    curve, measure = pd.DataFrame(points).sort_values("trained_on"), points[0].measure
    with drawing(5.4, 3.6) as figure:
        axes, sizes = figure.subplots(), curve["trained_on"]
        axes.fill_between(sizes, curve["score_min"], curve["score_max"], color=BLUE, alpha=0.15, lw=0, label="range")
        axes.plot(sizes, curve["score"], "o-", color=BLUE, label="mean over choices of patients")
        axes.axhline(0 if measure == "rho" else 0.5, color="black", lw=0.6, label="chance")
        axes.set(xlabel="Patients in training", ylabel=MEASURE_NAMES[measure], xlim=(0, None))
        axes.set_ylim(top=1)
        figure.legend(loc="outside lower center", ncols=3)
        titled(axes, f"{points[0].target}: learning curve")
        return drawn(figure, curve, "learning", points[0].target)
