"""How long each fit takes, and how they are divided among tasks. Those that take seconds share one."""

import math
import timeit
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pyutils.gecko.settings import (
    ABMIL,
    CONCEPPATH,
    PANTHER,
    WITH_GENES,
    WITHOUT_CONCEPTS,
    WITHOUT_NETWORK,
    Fit,
    Settings,
)

# Fits share a task until it is expected to take this long on one core of this speed, in matrix operations a second.
TASK_SECONDS, USUAL_SPEED = 90, 8e10
# A network reaches this share of that speed. Each step, and each slide in it, takes these seconds besides.
EFFICIENCY, STEP_SECONDS, SLIDE_SECONDS = 0.7, 0.015, 1e-4
# Training on labels usually stops after about so many epochs, on bags of up to so many tiles.
SUPERVISED_EPOCHS, SUPERVISED_TILES = 15, 512


@dataclass(frozen=True)
class Size:
    tiles: Sequence[int]  # of each slide's bag
    dimensions: int
    settings: Settings

    def seconds(self, method: str, speed: float = USUAL_SPEED) -> float:
        """Of one fit to all slides, on one core. It need only be roughly right."""
        settings, slides, width = self.settings, len(self.tiles), self.settings.width
        if method in WITHOUT_NETWORK:
            return (
                min(sum(self.tiles) * self.dimensions, 1e8) * 2e4 / speed if method == PANTHER else 0
            ) + slides * 1e-3
        if method in (ABMIL, CONCEPPATH):
            tiles, width = np.minimum(self.tiles, SUPERVISED_TILES).sum(), 256 if method == ABMIL else 32
            epochs, steps, operations = SUPERVISED_EPOCHS, slides / 64, 6 * tiles * width * (self.dimensions + width)
        else:
            # GECKO's bags hold from a quarter of the largest to all of it.
            tiles = slides * min(max(self.tiles), settings.bag) * (1 if method in WITHOUT_CONCEPTS else 0.625)
            epochs, steps = settings.epochs, math.ceil(slides / settings.batch)
            operations = 6 * tiles * width * (self.dimensions + 3 * width)
        if method in WITH_GENES:
            hidden = settings.gene_width or settings.genes
            # Updating a weight costs as much as a hundred patients' passes through it.
            operations += 6 * (slides + 100 * steps) * hidden * (settings.genes + hidden + width)
        return float(epochs * (operations / speed / EFFICIENCY + steps * STEP_SECONDS + slides * SLIDE_SECONDS))


def pack(fits: Sequence[Fit], size: Size) -> list[list[Fit]]:
    """The fits of each task. A long one is alone, so that it is never trained again for another's sake."""
    quick = [fit for fit in fits if size.seconds(fit.method) < TASK_SECONDS / 2]
    ends = np.cumsum([0, *(size.seconds(fit.method) for fit in quick)])
    places = (ends[:-1] / max(ends[-1], 1e-9) * math.ceil(ends[-1] / TASK_SECONDS)).astype(int)
    shared = [[fit for fit, at in zip(quick, places, strict=True) if at == place] for place in np.unique(places)]
    return [[fit] for fit in fits if fit not in quick] + shared


def forecast(fits: Sequence[Fit], size: Size) -> str:
    """What training will take, from the speed of this machine's processor."""
    matrix = np.ones((512, 512), np.float32)
    speed = 2 * 512**3 / min(timeit.repeat(lambda: matrix @ matrix, number=1, repeat=10))
    # A fold trains on about four fifths of the slides.
    minutes = sum(size.seconds(fit.method, speed) * (1 if fit.split == "all" else 0.8) for fit in fits) / 60
    time = f"{minutes / 60:,.0f} hours" if minutes > 120 else f"{math.ceil(minutes)} minute{'s' * (minutes > 1)}"
    return (
        f"GECKO: training takes about {time} of one core on this machine, which its cores share. A GPU takes less. "
        "To shorten it, name fewer --gecko_methods, or lower --gecko_bag."
    )
