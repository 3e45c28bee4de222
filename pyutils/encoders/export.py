"""Features as HDF5, for TRIDENT and CLAM."""

from pathlib import Path

import h5py
import numpy as np

from pyutils.tables.features import embedding_blocks, feature_stamp, read_corners
from pyutils.task.files import written_whole


def export_h5(features: Path, path: Path) -> None:
    """`features` (tiles, dimensions) and level-0 `coords` (tiles, 2) of a slide that was tiled here."""
    stamp = feature_stamp(features)
    recipe, slide = stamp["recipe"], stamp["slide"]
    corners = read_corners(features)
    assert corners is not None
    with written_whole(path) as partial, h5py.File(partial, "w") as file:
        values = file.create_dataset("features", (len(corners), recipe["dimensions"]), np.float32)
        start = 0
        for block in embedding_blocks(features):
            values[start : start + len(block)] = block
            start += len(block)
        values.attrs.update(name=slide["slide_id"], encoder=recipe["encoder"], simulated=stamp["simulated"])
        # CLAM reads `patch_size` pixels at `patch_level`, and TRIDENT `patch_size` pixels at `target_magnification`.
        # Only level 0 means the same square to both. Its magnification follows from the tile's nominal size.
        magnification = slide["tile_level0_px"] * 10 / recipe["tile_um"]
        file.create_dataset("coords", data=corners).attrs.update(
            name=slide["slide_id"],
            patch_size=slide["tile_level0_px"],
            patch_size_level0=slide["tile_level0_px"],
            patch_level=0,
            level0_magnification=magnification,
            target_magnification=magnification,
            overlap=0,
            level0_width=slide["width"],
            level0_height=slide["height"],
            mpp=slide["mpp"],
        )
