"""Encoders that share a tile size and scale share its grid, and each read of its tiles."""

from dataclasses import dataclass

from pyutils.slides.settings import Tiling
from pyutils.store.features import Wanted


@dataclass(frozen=True)
class Geometry:
    tiling: Tiling
    required: bool  # whether a slide that fails here has failed. If not, it is only left out of these variants
    measured: bool  # whether the run reads the built-in controls that are measured on these tiles
    wanted: Wanted
    finest: bool  # of the required ones. It is always measured, so that adding an analysis opens no slide again
