"""What of the benchmark is safe for `share/`."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from pyutils.benchmark.report.figures import titled
from pyutils.benchmark.report.validation import calibration_figure
from pyutils.benchmark.report.view import Benchmark, Target
from pyutils.benchmark.tables import BenchmarkTables
from pyutils.display.curves import dotted_line, grouped_survival
from pyutils.display.drawing import BLUE, GREY, PALETTE, Drawn, drawing, drawn, wrapped
from pyutils.display.sharing import GROUPED, MOST_GROUPS, SMALLEST_GROUP, Regroup, Safe, only, safe_figures
from pyutils.store.memo import Memo
from pyutils.verdict.tables import CalibrationScore

# These figures show only scores of the whole cohort, or of large parts of it.
AGGREGATES = ("gates", "ranking", "controls", "chance", "carriers", "genes", "gene-pathways", "strata", "learning")
BENCHMARK = """source applied audited tally fates gates ranking genes encoders accuracy attention over_plain_ridge
    encoder_pairs most_ranked most_gated"""
TABLES = "scores comparisons adjusted strata site_prediction decoders tile_budgets skipped applied_scores"
TARGET = """name title rank verdict training score measures unseen rival rival_name predicted words training_words
    known_names measured falls_elsewhere calibration_faults holds fate summary leads carriers"""
OF_TARGET = "scores applied_scores classes survival best_encoders known strata hazard_ratios learning_curves"


def share(benchmark: Benchmark, memo: Memo) -> Safe:
    return only(
        benchmark,
        BENCHMARK,
        targets=[_target(target, memo) for target in benchmark.targets],
        tables=_large(benchmark.tables, TABLES),
        # A column of classes is named after each of them, however rare.
        controls=[only(control, "family source", names=_variables(control.names)) for control in benchmark.controls],
    )


def _target(target: Target, memo: Memo) -> Safe:
    grouped: dict[str, Regroup] = {
        "predicted": grouped_scatter,
        "roc": grouped_roc,
        "risk": grouped_survival,
        "calibration": grouped_calibration,
    }
    tables = _large(target.tables, OF_TARGET)
    tables.calibration = [row for row in target.tables.calibration if _is_of_groups(row, target.tables)]
    figures = safe_figures(target.figures, memo, aggregates=AGGREGATES, grouped=grouped)
    return only(target, TARGET, tables=tables, figures=figures)


def _variables(columns: Iterable[str]) -> list[str]:
    return sorted({name.partition("=")[0] for name in columns})


def _large(tables: BenchmarkTables, names: str) -> Safe:
    """Those tables, without the rows that are about a few patients."""
    large = {
        name: [row for row in getattr(tables, name) if not (size := getattr(row, "n", None)) or size >= SMALLEST_GROUP]
        for name in names.split()
    }
    return Safe(**large)


def _is_of_groups(score: CalibrationScore, tables: BenchmarkTables) -> bool:
    """Whether enough patients have its class and lack it, and enough are called as it and are not."""
    if score.class_ is None:
        return True
    rows = tables.model_predictions
    rows = rows[rows["class"].fillna(score.class_) == score.class_]
    sides = rows["observed"] == rows["observed"].max(), rows["call"] == score.class_
    return all(SMALLEST_GROUP <= side.sum() <= len(rows) - SMALLEST_GROUP for side in sides)


def grouped_calibration(numbers: pd.DataFrame, name: Sequence[str]) -> Drawn:
    """Without net benefit, whose steps can be those of single patients."""
    return calibration_figure(numbers[numbers["n"] >= SMALLEST_GROUP], (GROUPED, *name))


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
        titled(axes, name[1])
        return drawn(figure, table, GROUPED, *name)


def grouped_roc(numbers: pd.DataFrame, name: Sequence[str]) -> Drawn:
    """Each curve at a few thresholds. The AUC is that of the whole curve."""
    with drawing(5.4, 3.6 + 0.1 * max(numbers["class"].nunique() - 12, 0)) as figure:
        axes, curves = figure.subplots(), []
        for at, (label, curve) in enumerate(numbers.groupby("class", sort=False)):
            counts = curve[["false_positives", "true_positives"]].to_numpy()
            if counts[-1].min() >= SMALLEST_GROUP:
                area = np.trapezoid(curve["true_positive_rate"], curve["false_positive_rate"])
                curves.append(points := curve.iloc[_apart(counts)])
                rates = points["false_positive_rate"], points["true_positive_rate"]
                dotted_line(axes, *rates, f"{wrapped(label, 18)}: {area:.2f}", ink=at, dashes=at // len(PALETTE))
        axes.plot([0, 1], [0, 1], color=GREY, lw=1, zorder=0)
        axes.set(xlabel="False positive rate", ylabel="True positive rate", xlim=(0, 1), ylim=(0, 1.01))
        axes.legend(handles=axes.lines[: len(curves)], loc="upper left", bbox_to_anchor=(1, 1), title="AUC")
        titled(axes, name[1])
        return drawn(figure, pd.concat([numbers[:0], *curves]), GROUPED, *name)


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
