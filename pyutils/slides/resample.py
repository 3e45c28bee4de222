"""The one way in which pixels are resized: by their area (a box filter)."""

from collections.abc import Sequence

import cv2
import numpy as np

from pyutils.slides.slide import Level

# Reader threads do the parallel work, within the task's allocation.
cv2.setNumThreads(1)


def best_level(levels: Sequence[Level], downsample: float) -> int:
    """The coarsest level that has the detail. Stored downsamples such as 4.0003 are a little above the round one."""
    return max(index for index, level in enumerate(levels) if index == 0 or level.downsample <= downsample * 1.02)


def resize_into(target: np.ndarray, source: np.ndarray) -> None:
    """Fill `target` with `source`; both are `(height, width, 3)` uint8."""
    height, width = target.shape[:2]
    ratio = source.shape[1] / width
    if source.shape == target.shape:
        target[:] = source
    elif ratio < 1.1:
        cv2.resize(source, (width, height), target, interpolation=cv2.INTER_LINEAR)
    else:
        if 1.8 < ratio < 2.2 and source.shape[:2] != (2 * height, 2 * width):
            # The usual case of a 40× scan. Next to a factor of two this equals the box filter, in half of its time.
            source = cv2.resize(source, (2 * width, 2 * height), interpolation=cv2.INTER_LINEAR)
        cv2.resize(source, (width, height), target, interpolation=cv2.INTER_AREA)
