"""A small picture of the scanned area, built block by block so that a slide with no pyramid fits in memory."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from pyutils.slides.resample import best_level, resize_into
from pyutils.slides.slide import Box, Slide, UnreadableRegion
from pyutils.task.errors import SlideError

OVERVIEW_MPP = 8.0
MAX_PIXELS = 4_000_000
BLOCK_PX = 2048
# A block that cannot be read is split down to this size.
SMALLEST_PX = 128
MAX_UNREADABLE = 1000


@dataclass(frozen=True)
class Overview:
    image: np.ndarray  # (height, width, 3) uint8
    unreadable: np.ndarray  # (height, width) bool; white in the image
    bounds: Box  # what the image shows, in level-0 pixels
    mpp: float


def read_overview(slide: Slide, *, mpp: float, finest_mpp: float = OVERVIEW_MPP) -> Overview:
    """At `finest_mpp`, or coarser if that would take more than `MAX_PIXELS`."""
    bounds, levels = slide.header.bounds, slide.header.levels
    downsample = max(finest_mpp / mpp, math.sqrt(bounds.width * bounds.height / MAX_PIXELS), 1)
    width, height = (max(1, round(side / downsample)) for side in (bounds.width, bounds.height))
    image, unreadable = np.full((height, width, 3), 255, np.uint8), np.zeros((height, width), bool)
    pixels = cache(slide.pixels)
    failures = 0

    pending = [(0, 0, width, height, best_level(levels, downsample))]
    while pending:
        left, top, right, bottom, level = pending.pop()
        reduction = max(f for f in pixels(level).reductions if f == 1 or levels[level].downsample * f <= downsample)
        scale = levels[level].downsample * reduction
        x0, x1 = (round((bounds.x + edge * bounds.width / width) / scale) for edge in (left, right))
        y0, y1 = (round((bounds.y + edge * bounds.height / height) / scale) for edge in (top, bottom))
        box = Box(x0, y0, max(x1 - x0, 1), max(y1 - y0, 1))
        divisible = max(right - left, bottom - top) > 1
        if max(box.width, box.height) <= BLOCK_PX or not divisible:
            try:
                resize_into(image[top:bottom, left:right], pixels(level).read(box, reduction))
                continue
            except UnreadableRegion as error:
                if max(box.width, box.height) * reduction <= SMALLEST_PX or not divisible:
                    if level:
                        pending.append((left, top, right, bottom, level - 1))
                        continue
                    unreadable[top:bottom, left:right] = True
                    failures += 1
                    if failures > MAX_UNREADABLE or np.count_nonzero(unreadable) > unreadable.size / 2:
                        raise SlideError(f"Much of it is corrupt ({error}). Copy or scan it again.") from None
                    continue
        if right - left > bottom - top:
            middle = (left + right) // 2
            pending += [(left, top, middle, bottom, level), (middle, top, right, bottom, level)]
        else:
            middle = (top + bottom) // 2
            pending += [(left, top, right, middle, level), (left, middle, right, bottom, level)]
    return Overview(image, unreadable, bounds, mpp * bounds.width / width)
