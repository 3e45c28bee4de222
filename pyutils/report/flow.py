"""Diagrams of who, and which slides, were left out between the input files and the analyses."""

from collections.abc import Iterator, Mapping

import pandas as pd

from pyutils.display.drawing import DARK_GREY, Drawn, drawing, drawn, wrapped
from pyutils.display.formats import count
from pyutils.display.sharing import group_size
from pyutils.report.cohort import Cohort
from pyutils.report.slides import SlideCounts

FLOW = "flow"
BOX = {"boxstyle": "square,pad=0.6", "facecolor": "white", "edgecolor": DARK_GREY}
ARROW = {"arrowstyle": "-|>", "color": DARK_GREY, "shrinkA": 0, "shrinkB": 6}


def flow_figures(cohort: Cohort, slides: SlideCounts, *, shared: bool = False) -> Iterator[Drawn]:
    reasons = {group.reason: len(group.ids) for group in cohort.exclusions if group.leaves_cohort}
    yield _figure("patients", cohort.patients, reasons, shared=shared)
    if slides.listed:
        reasons = {
            "could not be used": slides.failed,
            "left out on purpose": slides.left_out,
            "of patients who are not included": slides.usable - cohort.slides,
        }
        yield _figure("slides", slides.listed, reasons, shared=shared)


def _figure(unit: str, listed: int, reasons: Mapping[str, int], *, shared: bool) -> Drawn:
    included = listed - sum(reasons.values())
    sizes = {reason: group_size(size) if shared else size for reason, size in reasons.items() if size}
    text = "\n".join(wrapped(f"{count(size) or 'under 5'}: {reason}", 36) for reason, size in sizes.items())
    text = f"Left out\n{text}" if sizes else "None left out"
    steps = {"named in the input files": listed, **sizes, "included in the study": included}
    with drawing(5.4, 1.8 + 0.17 * text.count("\n")) as figure:
        axes = figure.add_axes((0, 0, 1, 1))
        axes.axis("off")
        first = axes.text(0.24, 0.93, f"{listed:,} {unit} in the inputs", ha="center", va="top", bbox=BOX)
        last = axes.text(0.24, 0.07, f"{included:,} {unit} included", ha="center", va="bottom", bbox=BOX, weight="bold")
        aside = axes.text(0.45, 0.5, text, va="center", size=9, bbox=BOX)
        axes.annotate("", (0.5, 1), (0.5, 0), last, first, ARROW | {"shrinkA": 6})
        axes.annotate("", (0, 0.5), (0.24, 0.5), aside, "data", ARROW)
        figure.set_layout_engine("none")
        return drawn(
            figure, pd.DataFrame({"step": list(steps), unit: pd.array(list(steps.values()), "Int64")}), FLOW, unit
        )
