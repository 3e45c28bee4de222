"""The tiling step: from a slide to its grid, its thumbnail and its status."""

import hashlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from pyutils.slides.grid import TileGrid, coverage, seeded_sample, tile_grid
from pyutils.slides.opening import damage_reported, open_slide
from pyutils.slides.overview import Overview, read_overview
from pyutils.slides.reader import TileReader
from pyutils.slides.regions import read_regions
from pyutils.slides.scale import MAX_ENLARGEMENT, Scale, slide_scale
from pyutils.slides.settings import Tiling
from pyutils.slides.slide import Slide
from pyutils.slides.tissue import NEUTRAL, find_tissue, glass_colour, unlike_h_and_e
from pyutils.tables.features import GRID, LEFT_OUT, SlideFacts, Stamp, Step
from pyutils.task.batch import StagedSlide
from pyutils.task.errors import SlideError
from pyutils.task.files import sha256, written_whole

SMALLEST_THUMBNAIL_PX, THUMBNAIL_PX = 480, 1024
# The largest whole-mount slides are 200 mm long.
MAX_SIDE_MM = 300
# The share of a tile that may be ink, and the ratio of inked to kept tiles past which the user is told.
MAX_INK, MUCH_INK = 0.1, 0.25
BROWN = "Much of it is brown, so it does not look like H&E."
PAPER_GREY, PAPER_SHARE, PAPER_TILE_PX = 0.85, 0.7, 224


def tile_slides(slides: Sequence[StagedSlide], *, tiling: Tiling, out: Path, threads: int) -> Iterator[Step]:
    """Write `grids/<slide>.parquet` and `thumbnails/<slide>.jpg`, and yield each slide's step."""
    for staged in slides:
        step = Step(staged.slide_id, "tile", tile_um=tiling.tile_um)
        try:
            with damage_reported(staged.path):
                slide = open_slide(staged.path)
                scale = slide_scale(slide.header, mpp=staged.mpp)
                # A slide that fails from here on still shows its scale.
                step = replace(step, mpp=scale.mpp, mpp_source=scale.source, warning=scale.warning)
                step = _tile_slide(staged, slide, scale, step, tiling=tiling, out=out, threads=threads)
        except SlideError as error:
            step = step.failed(error)
        yield step


def _tile_slide(
    staged: StagedSlide, slide: Slide, scale: Scale, step: Step, *, tiling: Tiling, out: Path, threads: int
) -> Step:
    if scale.mpp > tiling.tile_mpp * MAX_ENLARGEMENT:
        raise SlideError(
            f"At {scale.mpp:.3g} µm/px it is too coarse for tiles at {tiling.tile_mpp:g} µm/px. "
            "Use a finer scan, correct its 'mpp', or raise --tile_mpp."
        )
    bounds = slide.header.bounds
    if max(bounds.width, bounds.height) * scale.mpp > MAX_SIDE_MM * 1000:
        raise SlideError(f"At {scale.mpp:.3g} µm/px it is over the limit of {MAX_SIDE_MM} mm across. Check its 'mpp'.")
    grid = tile_grid(bounds, tile_um=tiling.tile_um, mpp=scale.mpp)
    if not len(grid):
        raise SlideError(
            f"At {bounds.width * scale.mpp:.0f} × {bounds.height * scale.mpp:.0f} µm it is smaller than one tile of "
            f"{tiling.tile_um:g} µm. Check its 'mpp', or use a larger scan."
        )
    overview = read_overview(slide, mpp=scale.mpp)
    # A biopsy's overview is too small to look at.
    finer = max(bounds.width, bounds.height) * scale.mpp / SMALLEST_THUMBNAIL_PX
    picture = read_overview(slide, mpp=scale.mpp, finest_mpp=finer) if finer < overview.mpp else overview
    _write_thumbnail(picture, out / "thumbnails" / f"{staged.slide_id}.jpg")

    if (brown := unlike_h_and_e(overview.image)) and not tiling.other_stains:
        return replace(step.failed(f"{BROWN} --other_stains keeps it."), status=LEFT_OUT)
    grid, tissue, inked = _tissue_tiles(slide, staged.mask, overview, grid, tiling, threads)
    glass = glass_colour(overview.image)
    notes = [scale.warning]
    if inked > MUCH_INK * len(grid):
        notes.append(f"{inked} tiles look like pen ink and were left out; check its overlay.")
    if np.ptp(glass) > NEUTRAL:
        notes.append("Its glass is tinted, which colours its tissue too; check its overlay.")
    if brown:
        notes.append(BROWN)
    if scenes := slide.header.other_scenes:
        notes.append(f"The file holds {scenes + 1} scenes, and only one is used. Export each as a slide of its own.")
    available = len(grid)
    if tiling.max_tiles:
        sample = seeded_sample(available, size=tiling.max_tiles, seed=tiling.seed or 0, slide_id=staged.slide_id)
        grid, tissue = grid.take(sample), tissue[sample]
    facts: SlideFacts = {
        "slide_id": staged.slide_id,
        "sha256": sha256(*staged.files) if staged.files else None,
        "mpp": scale.mpp,
        "tile_level0_px": grid.side,
        "width": slide.header.levels[0].width,
        "height": slide.header.levels[0].height,
        "bounds": bounds._asdict(),
        "tissue_tiles": available,
        "inked_tiles": inked,
        "glass": glass.tolist(),
        "mask_sha256": sha256(staged.mask) if staged.mask else None,
    }
    stamp = Stamp(recipe={**tiling.recipe, "tile_um": tiling.tile_um}, slide=facts, simulated=staged.simulated)
    columns = {"x": grid.corners[:, 0], "y": grid.corners[:, 1], "tissue": tissue.astype(np.float32)}
    GRID.write(out / "grids" / f"{staged.slide_id}.parquet", columns, stamp)
    # Two patients may share a slide, such as a tissue microarray, if each has a mask of their own.
    content = facts["sha256"] and hashlib.sha256(f"{facts['sha256']} {facts['mask_sha256']}".encode()).hexdigest()
    warning = " ".join(filter(None, notes)) or None
    return replace(step, warning=warning, n_tiles=len(grid), sha256=facts["sha256"], content_sha256=content)


def _tissue_tiles(
    slide: Slide, regions: Path | None, overview: Overview, grid: TileGrid, tiling: Tiling, threads: int
) -> tuple[TileGrid, np.ndarray, int]:
    """The tiles to keep, the share of each that is tissue, and the number left out for ink.

    The user's regions replace the search for tissue.
    """
    inked = np.zeros(len(grid), bool)
    if regions:
        tissue = coverage(grid, read_regions(regions, overview, whole=slide.header.levels[0]), overview.bounds)
        keep = (tissue >= tiling.min_tissue) & (tissue > 0)
        remedy = f"No tile lies inside its mask {regions.name}. Check that the mask is this slide's, in level-0 pixels."
    elif tiling.tissue_mask == "paper":
        tissue = _dark_share(slide, grid, threads)
        keep = ~(tissue < PAPER_SHARE)
        remedy = "No tile is dark enough for --tissue_mask paper. Use the default, which keeps faint tissue."
    else:
        mask = find_tissue(overview)
        tissue = coverage(grid, mask.tissue, overview.bounds)
        inked = coverage(grid, mask.ink, overview.bounds) > MAX_INK
        keep = (tissue >= tiling.min_tissue) & (tissue > 0) & ~inked
        if mask.black_fill is not None:
            keep &= coverage(grid, mask.black_fill, overview.bounds) <= MAX_INK
        remedy = "No tissue was found. If it has some, lower --min_tissue or give regions in a 'mask' column."
    if not keep.any():
        raise SlideError(remedy)
    return grid.take(keep), tissue[keep], int(inked.sum())


def _dark_share(slide: Slide, grid: TileGrid, threads: int) -> np.ndarray:
    """The paper's measure of tissue, on each tile's own pixels. NaN for a corrupt tile."""
    reader = TileReader(slide, grid, tile_px=PAPER_TILE_PX, block_tiles=16)

    def measure(index: int) -> dict[tuple[int, ...], float]:
        block = reader.read(index)
        shares = [np.mean(cv2.cvtColor(tile, cv2.COLOR_RGB2GRAY) < PAPER_GREY * 255) for tile in block.pixels]
        return dict(zip(map(tuple, block.corners.tolist()), shares, strict=True))

    with ThreadPoolExecutor(threads) as pool:
        shares = {corner: share for block in pool.map(measure, range(len(reader))) for corner, share in block.items()}
    return np.array([shares.get(tuple(corner), np.nan) for corner in grid.corners.tolist()])


def _write_thumbnail(overview: Overview, path: Path) -> None:
    image = Image.fromarray(overview.image)
    image.thumbnail((THUMBNAIL_PX, THUMBNAIL_PX))
    with written_whole(path) as partial:
        image.save(partial, "JPEG", quality=90)
