"""The tables of the comparison with spots. `docs/outputs.md` explains each column."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pyarrow as pa

from pyutils.tables.parquet import Table

Values = Annotated[np.ndarray, pa.list_(pa.float32())]


@dataclass(frozen=True)
class Agreement:
    """Of one target's map with the spots. A slide that is left out has a row with no target."""

    slide_id: str
    target: str | None
    features: str
    rho: float | None = None
    p: float | None = None
    q: float | None = None
    rho_density: float | None = None
    p_density: float | None = None
    spots: int | None = None
    spots_on_tiles: int | None = None
    n: int | None = None
    effective_n: float | None = None
    genes: int | None = None
    held_out: str | None = None
    reason: str | None = None


@dataclass(frozen=True)
class TileMap:
    slide_id: str
    target: str
    features: str
    x: list[int]
    y: list[int]
    predicted: Values
    measured: Values
    density: Values | None


SPATIAL, MAPS = Table("spatial", Agreement), Table("spatial_maps", TileMap)
