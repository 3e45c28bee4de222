"""The pictures of tiles that analyses ask for, and what became of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pyutils.tables.parquet import Table

SHOWN_PX = 224


@dataclass(frozen=True)
class Picture:
    """Tiles of one slide, side by side. With no slide, it is the patient's central tile as the encoder saw it."""

    file: str
    patient_id: str
    slide_id: str = ""
    corners: Sequence[Sequence[int]] = ()
    side: int = 0  # in level-0 pixels. Without it, the slide's grid or features must be at hand
    px: int = SHOWN_PX
    apply_icc: bool = False
    quality: int = 85


@dataclass(frozen=True)
class Cut:
    """Where a picture's first tile lies. `reason` says why it has no `picture`, or no `rollout`."""

    patient_id: str
    slide_id: str
    x: int
    y: int
    picture: str | None = None
    rollout: np.ndarray | None = None  # row by row
    reason: str | None = None


CUTS = Table("cut_tiles", Cut)
