"""Divide the fits among tasks. Starting a task takes seconds, so those that take seconds themselves share one."""

import math
from collections.abc import Iterator, Sequence

from pyutils.gecko.settings import PANTHER, WITHOUT_NETWORK, Fit, Settings

# Fits share a task until it is expected to take this long on one core. These figures need only be roughly right.
TASK_SECONDS = 90
STEP_SECONDS, OPERATIONS_PER_SECOND = 0.02, 5e10


def training_seconds(settings: Settings, *, slides: int, tiles: int, dimensions: int) -> float:
    """Of one network, on bags of up to that many `tiles`."""
    operations = 6 * slides * min(tiles, settings.bag) * settings.width * (dimensions + 3 * settings.width)
    return settings.epochs * (math.ceil(slides / settings.batch) * STEP_SECONDS + operations / OPERATIONS_PER_SECOND)


def pack(by_split: Sequence[Sequence[Fit]], *, seconds: float) -> list[list[Fit]]:
    """The fits of each task. A long one is alone, so that it is never trained again for another's sake."""
    units, size = list(_units(by_split)), max(1, int(TASK_SECONDS / seconds))
    count = math.ceil(len(units) / size)
    shares = (units[at * len(units) // count : (at + 1) * len(units) // count] for at in range(count))
    return [[fit for unit in share for fit in unit] for share in shares]


def _units(by_split: Sequence[Sequence[Fit]]) -> Iterator[list[Fit]]:
    """The methods of a split that learn nothing but the concepts' ranges go together."""
    for fits in by_split:
        quick = [fit for fit in fits if fit.method in WITHOUT_NETWORK and fit.method != PANTHER]
        yield from ([fit] for fit in fits if fit not in quick)
        if quick:
            yield quick
