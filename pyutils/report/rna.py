"""What the report shows of the RNA samples' quality, and whether the programmes follow their depth."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from matplotlib.ticker import MaxNLocator

from pyutils.cohort.rna_quality import leading_depth
from pyutils.display.drawing import BLUE, ORANGE, Drawn, drawing, drawn, wrapped
from pyutils.stats.correlation import rho
from pyutils.tables.families import DEPTH
from pyutils.tables.results import CONTROLS, RNA_QUALITY, TARGETS, RnaQuality, TargetsStamp

# A programme that correlates with depth this strongly is named above the answers.
FOLLOWS = 0.3
AXES = {"depth": "Counted reads", "genes_detected": "Genes detected", "correlation": "Correlation with the mean sample"}


class Following(NamedTuple):
    target: str
    rho: float  # with sequencing depth


@dataclass(frozen=True, kw_only=True)
class Rna:
    samples: int
    ranges: Mapping[str, Sequence[float]]  # of each measure that is known: its least, its median and its most
    counted: bool
    controlled: bool
    outlying: Sequence[RnaQuality]
    follows: Sequence[Following]  # every programme, the closest first
    following: Sequence[Following]  # those that are named above the answers
    figure: Drawn


def read_rna(tables: Path) -> Rna | None:
    """None without expression."""
    path = tables / "rna_quality.parquet"
    if not path.exists() or (quality := RNA_QUALITY.frame(path)).empty:
        return None
    controls = CONTROLS.frame(tables / "controls.parquet").query("family == @DEPTH")
    depth = leading_depth(controls.pivot(index="patient_id", columns="name", values="value"))
    targets = TARGETS.frame(tables / "targets.parquet").set_index("patient_id")
    programmes = TARGETS.stamp(tables / "targets.parquet", TargetsStamp).genes
    scores = targets[targets["target"].isin(list(programmes))].join(depth.rename(DEPTH)).dropna(subset=["value", DEPTH])
    follows = [
        Following(target, rho(rows["value"].to_numpy(), rows[DEPTH].to_numpy()))
        for target, rows in scores.groupby("target")
    ]
    follows.sort(key=lambda row: -abs(row.rho))
    known = [name for name in AXES if quality[name].notna().any()]
    return Rna(
        samples=len(quality),
        ranges={name: list(quality[name].agg(["min", "median", "max"])) for name in known},
        counted="depth" in known,
        controlled=not depth.empty,
        outlying=[sample for sample in RNA_QUALITY.rows(path) if sample.outlying],
        follows=follows,
        following=[row for row in follows if abs(row.rho) >= max(FOLLOWS, 2 / len(depth) ** 0.5)],
        figure=_figure(quality, known, scores[scores["target"] == follows[0].target] if follows else None),
    )


def _figure(quality: pd.DataFrame, known: list[str], strongest: pd.DataFrame | None) -> Drawn:
    """Each measure against the first that is known, and last the programme that follows depth most."""
    across, *others = known
    if strongest is not None:
        name = f"Score of {strongest['target'].iloc[0]}"
        quality, others = quality.join(strongest["value"].rename(name), on="patient_id"), [*others, name]
    quality = quality.drop(columns=["sample_id", "patient_id"]).sort_values([across, *others])
    with drawing(3.3 * max(len(others), 1), 3) as figure:
        panels = figure.subplots(1, max(len(others), 1), squeeze=False)[0]
        if not others:
            panels[0].hist(quality[across], color=BLUE)
            panels[0].set(xlabel=AXES[across], ylabel="Samples")
        colours = [ORANGE if outlying else BLUE for outlying in quality["outlying"].notna()]
        for axes, name in zip(panels, others, strict=False):
            axes.scatter(quality[across], quality[name], c=colours, s=12, lw=0, rasterized=len(quality) > 300)
            scale = "log" if across == "depth" and quality[across].max() > 10 * quality[across].min() else "linear"
            axes.set(xlabel=AXES[across], ylabel=wrapped(AXES.get(name, name), 30), xscale=scale)
            if scale == "log":
                axes.xaxis.set_major_formatter("{x:,.0f}")
        for axis in (axis for axes in panels for axis in (axes.xaxis, axes.yaxis)):
            if axis.get_label_text() == AXES["genes_detected"]:
                axis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
        return drawn(figure, quality, "rna_quality")
