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
    elif 1.8 < ratio < 2.2 and min(height, width) > 1 and source.shape[:2] != (2 * height, 2 * width):
        _nearly_halve(target, source)
    else:
        cv2.resize(source, (width, height), target, interpolation=cv2.INTER_AREA)


def _nearly_halve(target: np.ndarray, source: np.ndarray) -> None:
    """The usual case of a 40× scan, in a third of the time that a general box filter takes.

    A box two pixels wide, placed anywhere, is a linear interpolation between the means of neighbouring pairs.
    """
    rows = cv2.addWeighted(source[:-1], 0.5, source[1:], 0.5, 0)
    pairs = cv2.addWeighted(rows[:, :-1], 0.5, rows[:, 1:], 0.5, 0)
    down, across = source.shape[0] / target.shape[0], source.shape[1] / target.shape[1]
    centres = np.array([[across, 0, across / 2 - 1], [0, down, down / 2 - 1]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    cv2.warpAffine(pairs, centres, target.shape[1::-1], target, flags, cv2.BORDER_REPLICATE)
