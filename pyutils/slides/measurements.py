"""Simple measurements of a slide for the benchmark's controls, from a sample of its tiles and with no learned model."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from pyutils.slides.grid import read_grid, seeded_sample
from pyutils.slides.nuclei import MPP, UNMIXING, Nuclei, find_nuclei, haematoxylin, nuclear_threshold, optical_density
from pyutils.slides.opening import damage_reported, open_slide
from pyutils.slides.reader import TileReader
from pyutils.task.batch import StagedSlide
from pyutils.task.errors import SlideError

# The sample covers as much tissue as 256 tiles of 112 µm.
SAMPLE_PIXELS = 256 * 224**2
# Mean optical densities: below the first a pixel is empty; a patch above the second is folded tissue or debris.
EMPTY, FOLDED = 0.04, 0.85
# Over a window of 32 µm, the share of nuclear pixels that makes tissue cell-rich, and of empty ones that makes it fat.
WINDOW_PX, CELL_RICH, MOSTLY_EMPTY = 65, 0.15, 0.6
LYMPHOCYTE_UM2, ROUND = 30, 1.4
COMPARTMENTS = ("cell_rich", "stroma", "fat", "space")


def measure_slides(slides: Sequence[StagedSlide], *, grids: Path) -> Iterator[list[dict[str, Any]]]:
    """Each slide's rows of the measurements table; none if it cannot be read, which encoding reports."""
    for staged in slides:
        try:
            with damage_reported(staged.path):
                found = _measure_slide(staged, grids / f"{staged.slide_id}.parquet")
        except SlideError:
            found = {}
        yield [{"slide_id": staged.slide_id, "name": name, "value": float(value)} for name, value in found.items()]


def _measure_slide(staged: StagedSlide, grid_file: Path) -> dict[str, float]:
    grid, about = read_grid(grid_file)
    tile_um, facts = about["recipe"]["tile_um"], about["slide"]
    tile_px = round(tile_um / MPP)
    sample = grid.take(
        seeded_sample(len(grid), size=max(8, SAMPLE_PIXELS // tile_px**2), seed=0, slide_id=staged.slide_id)
    )
    slide = open_slide(staged.path)
    tiles = TileReader(slide, sample, tile_px=tile_px, block_tiles=len(sample)).read(0).pixels
    if not len(tiles):
        return {}
    return {
        "technical_mpp": facts["mpp"],
        f"technical_scanner={slide.header.scanner or 'unknown'}": 1,
        "technical_log_tissue_mm2": np.log10(facts["tissue_tiles"] * tile_um**2 / 1e6),
        "technical_glass": np.mean(facts["glass"]),
        "technical_pen": facts["inked_tiles"] / (facts["inked_tiles"] + facts["tissue_tiles"]),
        **measure_tiles(tiles, glass=np.array(facts["glass"])),
    }


def measure_tiles(tiles: np.ndarray, *, glass: np.ndarray) -> dict[str, float]:
    """From `(tiles, px, px, 3)` uint8 at 0.5 µm/px, and the RGB of the slide's glass."""
    samples = []
    for tile in tiles:
        density = optical_density(tile, glass)
        samples.append(haematoxylin(density)[::4, ::4][density[::4, ::4].mean(axis=2) > EMPTY])
    threshold = nuclear_threshold(np.concatenate([*samples, np.zeros(1, np.float32)]))

    pixels: Counter[str] = Counter()
    nuclei, stromal, sharpness = [], [], []
    for tile in tiles:
        density = optical_density(tile, glass)
        grey = cv2.transform(density, np.full((1, 3), 1 / 3, np.float32))
        nuclei.append(find_nuclei(haematoxylin(density), threshold))
        inside = nuclei[-1].labels > 0
        compartments = _compartments(grey, inside)
        pixels.update({name: int(mask.sum()) for name, mask in compartments.items()})
        pixels["folded"] += int((cv2.blur(grey, (WINDOW_PX, WINDOW_PX)) > FOLDED).sum())
        plain_stroma = compartments["stroma"] & ~inside & (grey > EMPTY)
        stromal.append(density[::4, ::4][plain_stroma[::4, ::4]] @ UNMIXING[1])
        sharpness.append(_edge_sharpness(grey, inside))

    total = tiles[..., 0].size
    found = {f"composition_{name}": pixels[name] / total for name in COMPARTMENTS}
    found |= {"technical_folds": pixels["folded"] / total, "technical_focus": _quantile(np.concatenate(sharpness), 0.5)}
    # The darkest nuclei and the pinkest stroma show a stain's strength; their means would show the mix of cells.
    darkness, pinkness = np.concatenate([part.darkness for part in nuclei]), np.concatenate(stromal)
    found |= {"technical_haematoxylin": _quantile(darkness, 0.9), "technical_eosin": _quantile(pinkness, 0.75)}
    tissue_mm2 = max(total - pixels["space"], 1) * MPP**2 / 1e6
    return found | _cells(nuclei, tissue_mm2=tissue_mm2)


def _compartments(grey: np.ndarray, nuclear: np.ndarray) -> dict[str, np.ndarray]:
    """Every pixel is in one. Fat is nearly empty but for membranes; space has not even those."""
    window = (WINDOW_PX, WINDOW_PX)
    empty = (grey < EMPTY).astype(np.float32)
    hollow = cv2.blur(empty, window) > MOSTLY_EMPTY
    space = hollow & (cv2.blur(empty, (3 * WINDOW_PX,) * 2) > 0.97)
    cell_rich = ~hollow & (cv2.blur(nuclear.astype(np.float32), window) > CELL_RICH)
    return {"cell_rich": cell_rich, "stroma": ~hollow & ~cell_rich, "fat": hollow & ~space, "space": space}


def _edge_sharpness(grey: np.ndarray, nuclear: np.ndarray) -> np.ndarray:
    """At the rims of nuclei, how much of the gradient a further blur removes. A blurred scan has little to lose."""
    rim = nuclear & ~cv2.erode(nuclear.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)
    sharp, soft = (
        cv2.magnitude(cv2.Sobel(image, -1, 1, 0), cv2.Sobel(image, -1, 0, 1))[rim][::4]
        for image in (grey, cv2.GaussianBlur(grey, (0, 0), 1))
    )
    return np.asarray(1 - soft / (sharp + 1e-6))


def _cells(found: list[Nuclei], *, tissue_mm2: float) -> dict[str, float]:
    area, elongation, darkness = (
        np.concatenate([getattr(nuclei, name) for nuclei in found]) for name in ("area", "elongation", "darkness")
    )
    counts = {"cells_per_mm2": len(area) / tissue_mm2}
    if not len(area):
        return counts
    small_dense_round = (area <= LYMPHOCYTE_UM2) & (elongation <= ROUND) & (darkness >= np.median(darkness))
    return counts | {
        "cells_area_um2": area.mean(),
        "cells_area_variation": area.std() / area.mean(),
        "cells_elongation": elongation.mean(),
        "cells_darkness": darkness.mean(),
        "cells_small_dense_round": small_dense_round.mean(),
        "cells_spindle": (elongation > 2.5).mean(),
    }


def _quantile(values: np.ndarray, share: float) -> float:
    return float(np.quantile(values, share)) if len(values) else np.nan
