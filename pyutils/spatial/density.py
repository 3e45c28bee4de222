"""The number of nuclei in single tiles: the plainest thing that a map could be showing."""

from pathlib import Path

import numpy as np

from pyutils.slides.grid import TileGrid
from pyutils.slides.measurements import EMPTY, SAMPLE_PIXELS
from pyutils.slides.nuclei import MPP, optical_density, slide_nuclei
from pyutils.slides.opening import damage_reported, open_slide
from pyutils.slides.reader import TileReader
from pyutils.tables.features import Stamp


def nuclei_in_tiles(path: Path, corners: np.ndarray, stamp: Stamp) -> np.ndarray:
    """For `(tiles, 2)` corners of tiles that were encoded. `stamp` is what the slide's feature file says of itself."""
    facts, tile_px = stamp["slide"], round(stamp["recipe"]["tile_um"] / MPP)
    counts, parts = np.zeros(len(corners)), -(-len(corners) * tile_px**2 // SAMPLE_PIXELS)
    with damage_reported(path):
        slide = open_slide(path)
        # The tiles of a part share their thresholds, so each part is spread over the whole slide.
        for part in (slice(start, None, parts) for start in range(min(parts, len(corners)))):
            reader = TileReader(slide, TileGrid(corners[part], facts["tile_level0_px"]), tile_px=tile_px, block_tiles=1)
            tiles = (reader.read(at).pixels[0] for at in range(len(reader)))
            densities = [optical_density(tile, np.array(facts.get("glass", [255] * 3))) for tile in tiles]
            nuclei = slide_nuclei(densities, [density.mean(axis=2) > EMPTY for density in densities])
            counts[part] = [len(in_tile.area) for in_tile in nuclei]
    return counts
