"""One target's predictions against the truth: a scatter, or ROC curves and a confusion matrix."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
import pandas as pd

from pyutils.benchmark.report.figures import TITLE_WIDTH
from pyutils.display.drawing import BLUE, GREY, PALETTE, Drawn, drawing, drawn, remembered, wrapped
from pyutils.store.memo import Memo


def prediction_figures(
    rows: pd.DataFrame, classes: Sequence[str], *, name: Sequence[str], simulated: bool, memo: Memo
) -> list[Drawn]:
    """`rows` are one model's, from a table of predictions. `classes` are the names of a two-class target's 0 and 1."""
    if "class" in rows and rows["class"].notna().any():
        scores, truth = (
            rows.pivot(index="patient_id", columns="class", values=own) for own in ("predicted", "observed")
        )
        return [remembered(memo, draw, scores, truth > 0, name) for draw in (_roc, _confusion)]
    if rows["observed"].nunique() != 2:
        return [remembered(memo, _scatter, rows[["observed", "predicted"]].to_numpy(), name, simulated)]
    low, high = classes or [f"{value:g}" for value in sorted(rows["observed"].unique())]
    positive = rows["observed"] == rows["observed"].max()
    scores, truth = (
        pd.DataFrame({low: -rows["predicted"], high: rows["predicted"]}),
        pd.DataFrame({low: ~positive, high: positive}),
    )
    curves = [remembered(memo, draw, scores[[high]], truth, name) for draw in (_roc, _precision)]
    return [*curves, remembered(memo, _confusion, scores, truth, name)]


def _scatter(pairs: np.ndarray, name: Sequence[str], simulated: bool) -> Drawn:
    # In the order of their values, since that of the ids would say whose each is.
    rows = pd.DataFrame(pairs, columns=["observed", "predicted"]).sort_values(["observed", "predicted"])
    with drawing(5.4, 3.6) as figure:
        axes = figure.subplots()
        axes.scatter(rows["observed"], rows["predicted"], c=BLUE, s=12, lw=0, alpha=0.6, rasterized=len(rows) > 200)
        axes.axline((rows["predicted"].mean(),) * 2, slope=1, color=GREY, lw=1, zorder=0)
        axes.set(xlabel="Simulated" if simulated else "Measured", ylabel="Predicted")
        figure.suptitle(wrapped(name[0], TITLE_WIDTH), weight="bold")
        return drawn(figure, rows, "predicted", *name)


def _roc(scores: pd.DataFrame, truth: pd.DataFrame, name: Sequence[str]) -> Drawn:
    # It takes a second to import, and only classes need it.
    from sklearn.metrics import auc, roc_curve

    with drawing(5.4, 3.6 + 0.1 * max(scores.shape[1] - 12, 0)) as figure:
        axes, curves = figure.subplots(), []
        for at, (label, ink) in enumerate(zip(scores.columns[truth[scores.columns].any()], cycle(PALETTE))):
            false, true, _ = roc_curve(truth[label], scores[label])
            line = ("-", "--", ":")[at // len(PALETTE)]
            axes.plot(false, true, color=ink, ls=line, label=f"{wrapped(label, 18)}: {auc(false, true):.2f}")
            curve = pd.DataFrame({"class": label, "false_positive_rate": false, "true_positive_rate": true})
            curve["false_positives"] = np.rint(false * (~truth[label]).sum()).astype(int)
            curves.append(curve.assign(true_positives=np.rint(true * truth[label].sum()).astype(int)))
        axes.plot([0, 1], [0, 1], color=GREY, lw=1, zorder=0)
        axes.set(xlabel="False positive rate", ylabel="True positive rate", xlim=(0, 1), ylim=(0, 1.01))
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), title="AUC")
        figure.suptitle(wrapped(name[0], TITLE_WIDTH), weight="bold")
        return drawn(figure, pd.concat(curves), "roc", *name)


def _precision(scores: pd.DataFrame, truth: pd.DataFrame, name: Sequence[str]) -> Drawn:
    from sklearn.metrics import precision_recall_curve

    (label,) = scores
    precision, recall, _ = precision_recall_curve(truth[label], scores[label])
    with drawing(5.4, 3.6) as figure:
        axes = figure.subplots()
        axes.plot(recall, precision, color=BLUE, drawstyle="steps-post")
        axes.axhline(truth[label].mean(), color=GREY, lw=1, zorder=0)
        axes.set(xlabel=f"Sensitivity for {wrapped(label, 30)}", ylabel="Precision", xlim=(0, 1), ylim=(0, 1.01))
        figure.suptitle(wrapped(name[0], TITLE_WIDTH), weight="bold")
        return drawn(
            figure, pd.DataFrame({"class": label, "recall": recall, "precision": precision}), "precision", *name
        )


def _confusion(scores: pd.DataFrame, truth: pd.DataFrame, name: Sequence[str]) -> Drawn:
    """A patient is called as the class whose score is farthest above its mean, so that rare classes are called too."""
    called = (scores - scores.mean()).to_numpy().argmax(axis=1)
    counts = truth.to_numpy(int).T @ (called[:, None] == np.arange(scores.shape[1]))
    shares, labels = counts / counts.sum(axis=1, keepdims=True).clip(1), [wrapped(label, 16) for label in scores]
    with drawing(5.4, max(3.6, 1.5 + 0.22 * len(labels))) as figure:
        axes = figure.subplots()
        axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1)
        for (row, column), count in np.ndenumerate(counts):
            ink = "white" if shares[row, column] > 0.6 else "black"
            axes.text(
                column + 0.5,
                row + 0.5,
                str(count),
                ha="center",
                va="center",
                color=ink,
                size=9 if len(labels) < 9 else 6,
            )
        ticks = np.arange(len(labels)) + 0.5
        axes.set_xticks(ticks, labels, rotation=90 * (sum(map(len, labels)) > 40))
        axes.set_yticks(ticks, labels)
        axes.set(xlabel="Predicted class", ylabel="True class", ylim=(len(labels), 0))
        figure.suptitle(wrapped(name[0], TITLE_WIDTH), weight="bold")
        table = pd.DataFrame(counts, pd.Index(scores.columns, name="true"), pd.Index(scores.columns, name="predicted"))
        return drawn(figure, table.stack().rename("patients").reset_index(), "confusion", *name)
