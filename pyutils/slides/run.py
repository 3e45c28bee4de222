"""The first reading of a slide: it is tiled, and measured while its file is at hand."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from pyutils.slides.measurements import measure_slide
from pyutils.slides.settings import Tiling
from pyutils.slides.tiling import tile_slides
from pyutils.tables.features import STEPS, Step
from pyutils.tables.results import MEASUREMENTS, Measurement
from pyutils.task.batch import Entry, StagedSlide, staged_slides
from pyutils.task.files import write_json
from pyutils.task.isolation import run_isolated


@dataclass(frozen=True)
class Tiled:
    step: Step
    measurements: Sequence[Measurement] = ()


def run_tiling(
    batch: list[Entry],
    staged: Path,
    tiling: Tiling,
    out: Path,
    segmenter: str | None = None,
    digests: bool = True,
    threads: int = 1,
) -> None:
    """Without `digests` or a `segmenter`, only headers and overviews are read."""
    slides = [slide if digests else replace(slide, files=()) for slide in staged_slides(batch, staged)]
    work = partial(tile_and_measure, tiling=tiling, segmenter=segmenter, out=out / "tiling", threads=threads)
    tiled = run_isolated(work, slides, crashed=failed_tiling)
    STEPS.write(out / "steps.parquet", steps := [slide.step for slide in tiled])
    MEASUREMENTS.write(out / "measurements.parquet", [row for slide in tiled for row in slide.measurements])
    write_json(out / "tiling" / "tiles.json", [step.n_tiles for step in steps if step.status == "ok"])


def tile_and_measure(
    slides: Sequence[StagedSlide], *, tiling: Tiling, segmenter: str | None, out: Path, threads: int
) -> Iterator[Tiled]:
    """Nothing is measured without a `segmenter`."""
    for slide, step in zip(slides, tile_slides(slides, tiling=tiling, out=out, threads=threads), strict=True):
        grid = out / "grids" / f"{slide.slide_id}.parquet"
        yield Tiled(step, measure_slide(slide, grid, segmenter) if segmenter and step.status == "ok" else ())


def failed_tiling(slide: StagedSlide, reason: str) -> Tiled:
    return Tiled(Step(slide.slide_id, "tile").failed(reason))
