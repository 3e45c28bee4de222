"""What of the benchmark is safe for `share/`."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from pyutils.benchmark.report.figures import TITLE_WIDTH
from pyutils.display.curves import dotted_line, grouped_survival
from pyutils.display.drawing import BLUE, GREY, PALETTE, Drawn, drawing, drawn, wrapped
from pyutils.display.sharing import GROUPED, MOST_GROUPS, SMALLEST_GROUP, Regroup, Safe, group_size, only, safe_figures
from pyutils.store.memo import Memo
from pyutils.tables.parquet import Row

# These figures show only scores of the whole cohort.
AGGREGATES = ("gates", "ranking", "controls", "chance", "carriers", "genes", "gene-pathways")
BENCHMARK = (
    "most_ranked most_gated tally gates ranking score audited genes encoders attention accuracy further_permutations"
)
TABLES = """scores comparisons adjusted strata site_prediction decoders tile_budgets skipped applied_scores
    applied_genes"""
TARGET = """name title rank verdict words summary predicted leads measured carriers score rival transfer cells
    classes survival best_encoders known strata"""


def share(benchmark: Row, memo: Memo) -> Safe:
    grouped: dict[str, Regroup] = {"predicted": grouped_scatter, "roc": grouped_roc, "risk": grouped_survival}
    targets = {
        target["name"]: only(
            target, TARGET, figures=safe_figures(target["figures"], memo, aggregates=AGGREGATES, grouped=grouped)
        )
        for target in (*benchmark["targets"], *benchmark["applied"])
    }
    lists = ("targets", "applied", "scored", "leading")
    return only(
        benchmark,
        BENCHMARK,
        **{name: [targets[target["name"]] for target in benchmark[name]] for name in lists},
        tables={name: _large(benchmark["tables"][name]) for name in TABLES.split()},
        # A column of classes is named after each of them, however rare.
        controls=[
            only(control, "family source", names=_variables(control["names"])) for control in benchmark["controls"]
        ],
    )


def _variables(columns: Iterable[str]) -> list[str]:
    return sorted({name.partition("=")[0] for name in columns})


def _large(rows: Iterable[Row]) -> list[Row]:
    return [row for row in rows if not row.get("n") or group_size(row["n"])]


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
        return drawn(figure, table, GROUPED, *name)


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
                dotted_line(axes, *rates, f"{wrapped(label, 18)}: {area:.2f}", ink=at, dashes=at // len(PALETTE))
        axes.plot([0, 1], [0, 1], color=GREY, lw=1, zorder=0)
        axes.set(xlabel="False positive rate", ylabel="True positive rate", xlim=(0, 1), ylim=(0, 1.01))
        axes.legend(handles=axes.lines[: len(curves)], loc="upper left", bbox_to_anchor=(1, 1), title="AUC")
        figure.suptitle(wrapped(name[1], TITLE_WIDTH), weight="bold")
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
