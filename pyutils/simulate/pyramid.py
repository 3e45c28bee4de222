"""Store a simulated picture as a slide."""

from pathlib import Path

import cv2
import numpy as np
import tifffile

from pyutils.task.files import written_whole

STORED_TILE_PX = 256


def write_pyramid(path: Path, image: np.ndarray, *, mpp: float) -> None:
    """A tiled JPEG TIFF that OpenSlide opens, with levels a quarter of each other's width."""
    with written_whole(path) as partial, tifffile.TiffWriter(partial) as tiff:
        for level in range(3):
            tiff.write(
                image,
                tile=(STORED_TILE_PX, STORED_TILE_PX),
                compression="jpeg",
                compressionargs={"level": 85},
                resolution=(1e4 / mpp / 4**level,) * 2,
                resolutionunit="CENTIMETER",
                subfiletype=1 if level else 0,
                description="Simulated by histosignal. Not real tissue.",
                metadata=None,
                maxworkers=1,
            )
            image = cv2.resize(image, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
