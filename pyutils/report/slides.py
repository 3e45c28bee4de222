"""What the report shows of the slides: a picture and a few measures of quality for each."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from pyutils.display.drawing import data_uri
from pyutils.display.overlays import Picture, as_jpeg, overlay
from pyutils.tables.features import GRID
from pyutils.tables.parquet import Row
from pyutils.tables.results import MEASUREMENTS, QUALITY, write_with_tsv
from pyutils.task.files import written_whole

# Every slide's overlay is written as a file, and this many are in the page.
MAX_PICTURES, PICTURE_PX = 120, 480

# Each slide's thumbnail and grids.
Pictures = Mapping[str, Picture]


def slide_pictures(tilings: list[Path]) -> Pictures:
    grids = defaultdict(list)
    for folder in tilings:
        for path in folder.glob("grids/*.parquet"):
            grids[path.stem].append(path)
    return {path.stem: (path, grids[path.stem]) for folder in tilings for path in folder.glob("thumbnails/*.jpg")}


def write_overlays(status: list[Row], drawn: Pictures, folder: Path) -> list[Row]:
    """Draw every slide with its smallest tiles, and give the page those that need a look first."""
    pictures: list[Row] = []
    for slide in sorted(status, key=lambda row: (row["status"] == "ok", not row["warning"], row["slide_id"])):
        if slide["slide_id"] in drawn:
            thumbnail, grids = drawn[slide["slide_id"]]
            grid = min(grids, key=lambda path: GRID.provenance(path)["recipe"]["tile_um"], default=None)
            with written_whole(folder / thumbnail.name) as partial:
                partial.write_bytes(as_jpeg(overlay(thumbnail, grid)))
            if len(pictures) < MAX_PICTURES:
                small = overlay(thumbnail, grid, longest_px=PICTURE_PX)
                pictures.append(slide | {"uri": data_uri(as_jpeg(small), "image/jpeg")})
    return pictures


def write_quality(measurements: list[Path], path: Path, *, simulated: bool) -> dict[str, Row]:
    """The technical measurements of each slide that has them."""
    slides: dict[str, Row] = {}
    for row in (row for file in measurements for row in MEASUREMENTS.read(file).to_pylist()):
        own = slides.setdefault(row["slide_id"], dict.fromkeys(QUALITY.schema.names) | {"slide_id": row["slide_id"]})
        name, _, text = row["name"].removeprefix("technical_").partition("=")
        if name == "log_tissue_mm2":
            own["tissue_mm2"] = 10 ** row["value"]
        elif name in own:
            own[name] = text or row["value"]
    write_with_tsv(QUALITY, path, [slides[name] for name in sorted(slides)], {"simulated": simulated})
    return slides
