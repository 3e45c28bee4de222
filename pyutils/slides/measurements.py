"""Simple measurements of a slide for the benchmark's controls, from a sample of its tiles and with no learned model."""

from collections import Counter
from collections.abc import Callable
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from pyutils.slides.grid import grid_tissue_mm2, read_grid, seeded_sample
from pyutils.slides.instanseg import instanseg_segmenter
from pyutils.slides.nuclei import (
    MPP,
    SPINDLE,
    UNMIXING,
    Nuclei,
    haematoxylin,
    nuclear_threshold,
    optical_density,
    outlined_nuclei,
    slide_nuclei,
)
from pyutils.slides.opening import damage_reported, open_slide
from pyutils.slides.reader import TileReader
from pyutils.tables.names import SEGMENTED
from pyutils.tables.results import Measurement
from pyutils.task.batch import StagedSlide
from pyutils.task.errors import SlideError

# The sample covers as much tissue as 256 tiles of 112 µm.
SAMPLE_PIXELS = 256 * 224**2
# Mean optical densities: below the first a pixel is empty; a patch above the second is folded tissue or debris.
EMPTY, FOLDED = 0.04, 0.85
# Over a window of 32 µm, the share of nuclear pixels that makes tissue cell-rich, and of empty ones that makes it fat.
WINDOW_PX, CELL_RICH, MOSTLY_EMPTY = 65, 0.15, 0.6
# Cell-rich tissue is an infiltrate where lymphocytes have this share of its nuclear pixels.
INFILTRATED = 0.2
# What is small and round among a segmenter's outlines, which are larger than the built-in ellipses.
LYMPHOCYTE_UM2, ROUND = 30, 1.4
COMPARTMENTS = ("cell_rich", "lymphocytes", "stroma", "fat", "space")

# From a `(px, px, 3)` tile to the labels of its nuclei.
Segment = Callable[[np.ndarray], np.ndarray]


_instanseg = cache(instanseg_segmenter)


def measure_slide(staged: StagedSlide, grid_file: Path, segmenter: str = "classical") -> list[Measurement]:
    """None if it cannot be read, which encoding reports."""
    segment = _instanseg() if segmenter == "instanseg" else None
    try:
        with damage_reported(staged.path):
            values = _measure_slide(staged, grid_file, segment)
    except SlideError:
        return []
    return [Measurement(staged.slide_id, name, float(value)) for name, value in values.items()]


def _measure_slide(staged: StagedSlide, grid_file: Path, segment: Segment | None) -> dict[str, float]:
    grid, stamp = read_grid(grid_file)
    tile_um, facts = stamp["recipe"]["tile_um"], stamp["slide"]
    tile_px = round(tile_um / MPP)
    sample = grid.take(
        seeded_sample(len(grid), size=max(8, SAMPLE_PIXELS // tile_px**2), seed=0, slide_id=staged.slide_id)
    )
    slide = open_slide(staged.path)
    tiles = TileReader(slide, sample, tile_px=tile_px, block_tiles=len(sample)).read(0).pixels
    if not len(tiles):
        return {}
    return {
        "technical_mpp": facts["mpp"] or np.nan,
        f"technical_scanner={slide.header.scanner or 'unknown'}": 1,
        "technical_log_tissue_mm2": np.log10(grid_tissue_mm2(grid_file)),
        "technical_glass": np.mean(facts["glass"]),
        "technical_pen": facts["inked_tiles"] / (facts["inked_tiles"] + facts["tissue_tiles"]),
        **measure_tiles(tiles, glass=np.array(facts["glass"]), segment=segment),
    }


def measure_tiles(tiles: np.ndarray, *, glass: np.ndarray, segment: Segment | None = None) -> dict[str, float]:
    """From `(tiles, px, px, 3)` uint8 at 0.5 µm/px, and the RGB of the slide's glass."""
    densities = [optical_density(tile, glass) for tile in tiles]
    greys = [cv2.transform(density, np.full((1, 3), 1 / 3, np.float32)) for density in densities]
    nuclei = slide_nuclei(densities, [grey > EMPTY for grey in greys])

    pixels: Counter[str] = Counter()
    stromal, sharpness = [], []
    stains = [haematoxylin(density) for density in densities]
    samples = [stain[::4, ::4][grey[::4, ::4] > EMPTY] for stain, grey in zip(stains, greys, strict=True)]
    threshold = nuclear_threshold(np.concatenate([*samples, np.zeros(1, np.float32)]))
    for density, grey, stain, tile_nuclei in zip(densities, greys, stains, nuclei, strict=True):
        # Focus is read at the true edges of the stain, which an ellipse only nears.
        inside = stain > threshold
        compartments = _compartments(grey, tile_nuclei)
        pixels.update({name: int(mask.sum()) for name, mask in compartments.items()})
        pixels["folded"] += int((cv2.blur(grey, (WINDOW_PX, WINDOW_PX)) > FOLDED).sum())
        plain_stroma = compartments["stroma"] & ~inside & (grey > EMPTY)
        stromal.append(density[::4, ::4][plain_stroma[::4, ::4]] @ UNMIXING[1])
        sharpness.append(_edge_sharpness(grey, inside))

    total = tiles[..., 0].size
    values = {f"composition_{name}": pixels[name] / total for name in COMPARTMENTS}
    values |= {
        "technical_folds": pixels["folded"] / total,
        "technical_focus": _quantile(np.concatenate(sharpness), 0.5),
    }
    # The darkest nuclei and the pinkest stroma show a stain's strength; their means would show the mix of cells.
    darkness, pinkness = np.concatenate([part.darkness for part in nuclei]), np.concatenate(stromal)
    values |= {"technical_haematoxylin": _quantile(darkness, 0.9), "technical_eosin": _quantile(pinkness, 0.75)}
    tissue_mm2 = max(total - pixels["space"], 1) * MPP**2 / 1e6
    values |= {f"cells_{name}": value for name, value in _cells(nuclei, tissue_mm2=tissue_mm2).items()}
    if segment:
        outlined = [outlined_nuclei(segment(tile), stain) for tile, stain in zip(tiles, stains, strict=True)]
        values |= {SEGMENTED + name: value for name, value in _cells(outlined, tissue_mm2=tissue_mm2).items()}
    return values


def _compartments(grey: np.ndarray, nuclei: Nuclei) -> dict[str, np.ndarray]:
    """Every pixel is in one. Fat is nearly empty but for membranes; space has not even those."""
    window = (WINDOW_PX, WINDOW_PX)
    empty = (grey < EMPTY).astype(np.float32)
    hollow = cv2.blur(empty, window) > MOSTLY_EMPTY
    space = hollow & (cv2.blur(empty, (3 * WINDOW_PX,) * 2) > 0.97)
    nuclear = cv2.blur((nuclei.labels > 0).astype(np.float32), window)
    lymphocytic = cv2.blur(np.append(0, np.asarray(nuclei.lymphocytic)).astype(np.float32)[nuclei.labels], window)
    cellular, infiltrated = ~hollow & (nuclear > CELL_RICH), lymphocytic > INFILTRATED * nuclear
    masks = (cellular & ~infiltrated, cellular & infiltrated, ~hollow & ~cellular, hollow & ~space, space)
    return dict(zip(COMPARTMENTS, masks, strict=True))


def _edge_sharpness(grey: np.ndarray, nuclear: np.ndarray) -> np.ndarray:
    """At the rims of nuclei, how much of the gradient a further blur removes. A blurred scan has little to lose."""
    rim = nuclear & ~cv2.erode(nuclear.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)
    sharp, soft = (
        np.hypot(cv2.Sobel(image, -1, 1, 0)[rim][::4], cv2.Sobel(image, -1, 0, 1)[rim][::4])
        for image in (grey, cv2.GaussianBlur(grey, (0, 0), 1))
    )
    return np.asarray(1 - soft / (sharp + 1e-6))


def _cells(tiles: list[Nuclei], *, tissue_mm2: float) -> dict[str, float]:
    area, elongation, darkness = (
        np.concatenate([getattr(nuclei, name) for nuclei in tiles]) for name in ("area", "elongation", "darkness")
    )
    counts = {"per_mm2": len(area) / tissue_mm2}
    if not len(area):
        return counts
    if tiles[0].lymphocytic is None:
        small_dense_round = (area <= LYMPHOCYTE_UM2) & (elongation <= ROUND) & (darkness >= np.median(darkness))
    else:
        small_dense_round = np.concatenate([nuclei.lymphocytic for nuclei in tiles])
    return counts | {
        "area_um2": area.mean(),
        "area_variation": area.std() / area.mean(),
        "elongation": elongation.mean(),
        "darkness": darkness.mean(),
        "small_dense_round": small_dense_round.mean(),
        "spindle": (elongation > SPINDLE).mean(),
    }


def _quantile(values: np.ndarray, share: float) -> float:
    return float(np.quantile(values, share)) if len(values) else np.nan
