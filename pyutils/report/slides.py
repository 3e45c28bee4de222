"""What the report shows of the slides: a picture and a few measures of quality for each."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pyutils.display.overlays import Picture, as_jpeg, jpeg_uri, overlay
from pyutils.display.section import Handed
from pyutils.display.sharing import Safe, only
from pyutils.tables.features import STEPS, grid_stamp
from pyutils.tables.results import MEASUREMENTS, QUALITY, STATUS, SlideQuality, SlideStatus, write_with_tsv
from pyutils.task.files import written_whole

# Every slide's overlay is written as a file, and this many are in the page.
MAX_PICTURES, PICTURE_PX = 120, 480


@dataclass(frozen=True)
class SlideCounts:
    listed: int
    usable: int
    failed: int
    left_out: int  # on purpose
    masked: int
    tiles: int
    dropped_tiles: int


@dataclass(frozen=True)
class Slides:
    counts: SlideCounts
    seconds: Mapping[str, Sequence[float]]  # by encoder: reading, waiting, and in the model
    usable: Sequence[SlideStatus]
    noted: Sequence[SlideStatus]
    quality: Mapping[str, SlideQuality]
    overlays: Sequence[str]  # the slides that have one
    pictures: Sequence[tuple[SlideStatus, str]]  # those in the page


def slide_pictures(tilings: Sequence[Path]) -> dict[str, Picture]:
    grids = defaultdict(list)
    for folder in tilings:
        for path in folder.glob("grids/*.parquet"):
            grids[path.stem].append(path)
    return {path.stem: (path, grids[path.stem]) for folder in tilings for path in folder.glob("thumbnails/*.jpg")}


def read_slides(handed: Handed, measurements: Sequence[Path]) -> Slides:
    """Also writes the overlays, and the table of quality."""
    status, out = STATUS.rows(handed.cohort / "status.parquet"), handed.out / "slides"
    usable = [slide for slide in status if slide.status == "ok"]
    failed = [slide for slide in status if slide.status == "failed" and not slide.left_out]
    pictured = [slide for slide in status if slide.slide_id in handed.pictures]
    grids = [grids[0] for _, grids in handed.pictures.values() if grids]
    seconds = STEPS.frame(handed.cohort / "steps.parquet").set_index("encoder")
    seconds = seconds[["read_s", "wait_s", "model_s"]].where(seconds["model_s"] > 0, axis=0).groupby("encoder").sum()
    quality = _quality(measurements)
    write_with_tsv(QUALITY, out / "quality.parquet", list(quality.values()), {"simulated": handed.simulated})
    return Slides(
        counts=SlideCounts(
            listed=len(status),
            usable=len(usable),
            failed=len(failed),
            left_out=sum(slide.left_out for slide in status),
            masked=sum(bool(grid_stamp(grid)["slide"]["mask_sha256"]) for grid in grids),
            tiles=sum(slide.n_tiles for slide in usable),
            dropped_tiles=sum(slide.n_dropped for slide in usable),
        ),
        seconds=seconds.T.to_dict("list"),
        usable=usable,
        noted=failed + [slide for slide in usable if slide.warning],
        quality=quality,
        overlays=[slide.slide_id for slide in pictured],
        pictures=_write_overlays(pictured, handed.pictures, out / "overlays"),
    )


def share_slides(slides: Slides) -> Safe:
    return only(slides, "counts seconds")


def _write_overlays(
    slides: Sequence[SlideStatus], pictures: Mapping[str, Picture], folder: Path
) -> list[tuple[SlideStatus, str]]:
    """Draw every slide with its smallest tiles, and give the page those that need a look first."""
    shown: list[tuple[SlideStatus, str]] = []
    for slide in sorted(slides, key=lambda slide: (slide.status == "ok", not slide.warning, slide.slide_id)):
        thumbnail, grids = pictures[slide.slide_id]
        grid = min(grids, key=lambda path: grid_stamp(path)["recipe"]["tile_um"], default=None)
        with written_whole(folder / thumbnail.name) as partial:
            partial.write_bytes(as_jpeg(overlay(thumbnail, grid)))
        if len(shown) < MAX_PICTURES:
            shown.append((slide, jpeg_uri(overlay(thumbnail, grid, longest_px=PICTURE_PX))))
    return shown


def _quality(measurements: Sequence[Path]) -> dict[str, SlideQuality]:
    """The technical measurements of each slide that has them."""
    slides: dict[str, dict[str, Any]] = defaultdict(dict)
    for row in (row for file in measurements for row in MEASUREMENTS.rows(file)):
        columns, (name, _, text) = slides[row.slide_id], row.name.removeprefix("technical_").partition("=")
        if name == "log_tissue_mm2":
            columns["tissue_mm2"] = 10**row.value
        elif name in QUALITY.schema.names:
            columns[name] = text or row.value
    return {slide: SlideQuality(slide, **slides[slide]) for slide in sorted(slides)}
