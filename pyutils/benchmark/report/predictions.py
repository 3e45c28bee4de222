"""One target's predictions against the truth: a scatter, ROC curves and a confusion matrix, or survival curves."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
import pandas as pd

from pyutils.benchmark.report.figures import titled
from pyutils.benchmark.report.view import Source, Target
from pyutils.display.curves import thirds_figure
from pyutils.display.drawing import BLUE, GREY, PALETTE, Drawn, drawing, drawn, remembered, wrapped
from pyutils.store.memo import Memo


def prediction_figures(
    target: Target, source: Source, classes: Sequence[str], *, simulated: bool, memo: Memo
) -> list[Drawn]:
    """Of the verdict's model. `classes` are the names of a two-class target's 0 and 1."""
    assert target.score
    tables, name = target.tables, (target.name, target.score.features)
    if target.score.kind == "survival":
        if not tables.risk_groups:
            return []
        curves, at_risk = pd.DataFrame(tables.risk_groups), pd.DataFrame(tables.at_risk)
        time, of = target.name.partition(":")[0], "predicted risk" + ", as cut in training" * (source is Source.SAVED)
        return [remembered(memo, thirds_figure, curves, ("risk", *name), time=time, of=of, at_risk=at_risk)]
    rows = tables.model_predictions.dropna(subset="observed")
    if source is Source.FITTED:
        # The model predicts how far from the mean each patient is.
        rows = rows.assign(predicted=rows["predicted"] + rows["observed"].mean())
    return against_truth(rows, classes, name=name, simulated=simulated, memo=memo)


def against_truth(
    rows: pd.DataFrame, classes: Sequence[str], *, name: Sequence[str], simulated: bool, memo: Memo
) -> list[Drawn]:
    """`rows` are one model's, from a table of predictions."""
    if rows["class"].notna().any():
        scores = rows.pivot(index="patient_id", columns="class", values="predicted")
        truth = rows.pivot(index="patient_id", columns="class", values="observed") > 0
        figures = [remembered(memo, _roc, scores, truth, name)]
    elif rows["observed"].nunique() == 2:
        low, high = classes or [f"{value:g}" for value in sorted(rows["observed"].unique())]
        positive = (rows["observed"] == rows["observed"].max()).to_numpy()
        scores = pd.DataFrame({high: rows["predicted"].to_numpy()}, rows["patient_id"])
        truth = pd.DataFrame({low: ~positive, high: positive}, scores.index)
        figures = [remembered(memo, draw, scores, truth, name) for draw in (_roc, _precision)]
    else:
        return [remembered(memo, _scatter, rows[["observed", "predicted"]].to_numpy(), name, simulated)]
    if (calls := rows.groupby("patient_id")["call"].first().reindex(truth.index)).notna().all():
        figures.append(remembered(memo, _confusion, calls, truth, name))
    return figures


def _scatter(pairs: np.ndarray, name: Sequence[str], simulated: bool) -> Drawn:
    # In the order of their values, since that of the ids would say whose each is.
    rows = pd.DataFrame(pairs, columns=["observed", "predicted"]).sort_values(["observed", "predicted"])
    with drawing(5.4, 3.6) as figure:
        axes = figure.subplots()
        axes.scatter(rows["observed"], rows["predicted"], c=BLUE, s=12, lw=0, alpha=0.6, rasterized=len(rows) > 200)
        axes.axline((rows["predicted"].mean(),) * 2, slope=1, color=GREY, lw=1, zorder=0)
        axes.set(xlabel="Simulated" if simulated else "Measured", ylabel="Predicted")
        titled(axes, name[0])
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
        titled(axes, name[0])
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
        titled(axes, name[0])
        return drawn(
            figure, pd.DataFrame({"class": label, "recall": recall, "precision": precision}), "precision", *name
        )


def _confusion(calls: pd.Series, truth: pd.DataFrame, name: Sequence[str]) -> Drawn:
    counts = truth.to_numpy(int).T @ (calls.to_numpy(str)[:, None] == truth.columns.to_numpy(str))
    shares, labels = counts / counts.sum(axis=1, keepdims=True).clip(1), [wrapped(label, 16) for label in truth]
    size = 9 if len(labels) < 9 else 6
    with drawing(5.4, max(3.6, 1.5 + 0.22 * len(labels))) as figure:
        axes = figure.subplots()
        axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1)
        for (row, column), count in np.ndenumerate(counts):
            ink = "white" if shares[row, column] > 0.6 else "black"
            axes.text(column + 0.5, row + 0.5, str(count), ha="center", va="center", color=ink, size=size)
        ticks = np.arange(len(labels)) + 0.5
        axes.set_xticks(ticks, labels, rotation=90 * (sum(map(len, labels)) > 40))
        axes.set_yticks(ticks, labels)
        axes.set(xlabel="Predicted class", ylabel="True class", ylim=(len(labels), 0))
        titled(axes, name[0])
        table = pd.DataFrame(counts, pd.Index(truth.columns, name="true"), pd.Index(truth.columns, name="predicted"))
        return drawn(figure, table.stack().rename("patients").reset_index(), "confusion", *name)
