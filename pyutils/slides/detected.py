"""The cell controls of a slide from the detections that the user made of it."""

from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np

from pyutils.readers.detections import read_detections
from pyutils.readers.spelling import spelling_key
from pyutils.readers.text import UTF8
from pyutils.slides.nuclei import SPINDLE
from pyutils.tables.names import DETECTED
from pyutils.tables.results import MEASUREMENTS, STATUS, Measurement
from pyutils.task.batch import Entry
from pyutils.task.command import Staged
from pyutils.task.errors import InputError
from pyutils.task.files import write_json
from pyutils.task.records import read_record

# The area searched is that of the squares of this side that hold a cell. The user may have searched only a part.
SQUARE_UM = 112
MOST_CLASSES, LARGEST_CELL_UM2 = 50, 5000
OBJECTIVES = (10, 20, 40, 80)


def run_detections(
    batch: list[Entry],
    staged: Staged,
    status: Path,
    encoding: Annotated[str, partial(read_record, str)],
    problems: Path,
    out: Path,
) -> None:
    """`status` has the scale of each slide. Why files cannot be used is written to `problems`."""
    scales = {slide.slide_id: slide.mpp for slide in STATUS.rows(status) if slide.status == "ok"}
    rows, refused = [], []
    for entry, path in zip(batch, staged, strict=True):
        if (slide := entry.slide_id) in scales:
            try:
                values = measure_detections(path, mpp=entry.mpp or scales[slide], encoding=encoding)
                rows += [Measurement(slide, name, value) for name, value in values.items()]
            except InputError as error:
                refused += [f"The detections of slide {slide}: {problem}" for problem in error.problems]
    MEASUREMENTS.write(out, rows)
    write_json(problems, refused)


def measure_detections(path: Path, *, mpp: float | None, encoding: str = UTF8) -> dict[str, float]:
    """Density, size and shape where the file has outlines, and the share of each class. `mpp` is the slide's."""
    detections = read_detections(path, encoding=encoding)
    cells, unit_um = detections.cells, detections.unit_um or mpp
    if detections.power:
        # HoVer-Net scales a slide by its objective's power, whatever the true size of a pixel.
        unit_um = (
            mpp * min(OBJECTIVES, key=lambda power: abs(np.log(power * mpp / 10))) / detections.power
            if mpp
            else 10 / detections.power
        )
    if not unit_um:
        raise InputError(f"{path.name}: its positions are pixels, and the slide's scale is unknown. Give its 'mpp'.")
    kinds = cells["kind"].dropna().map(spelling_key)
    if kinds.nunique() > MOST_CLASSES:
        raise InputError(
            f"{path.name}: its cells have over {MOST_CLASSES} classes. Classify them by type, or not at all."
        )
    squares = len(np.unique(cells[["x", "y"]].to_numpy() * unit_um // SQUARE_UM, axis=0))
    area, elongation = cells["area"].dropna() * unit_um**2, cells["elongation"].dropna()
    if area.median() > LARGEST_CELL_UM2:
        raise InputError(
            f"{path.name}: its objects have a median area of {area.median():,.0f} µm², like regions. "
            "Export the detections, and check the slide's 'mpp'."
        )
    measured = {"per_mm2": len(cells) / (squares * SQUARE_UM**2 / 1e6)}
    if area.any():
        measured |= {"area_um2": area.mean(), "area_variation": area.std(ddof=0) / area.mean()}
    if len(elongation):
        measured |= {"elongation": elongation.mean(), "spindle": (elongation > SPINDLE).mean()}
    measured |= {f"class={kind}": count / len(cells) for kind, count in kinds.value_counts().items()}
    return {DETECTED + name: float(value) for name, value in measured.items()}
