"""What the user chooses about files for other programs."""

from collections.abc import Sequence
from dataclasses import dataclass

from pyutils.task.parameter import parameter


@dataclass(frozen=True)
class MapOptions:
    wanted: bool = parameter(
        True,
        "Write each slide's tiles, with their types, predictions and attention, as GeoJSON for QuPath.",
        name="tile_maps",
    )
    megabytes: float = parameter(
        4,
        "The most megabytes of such a map. Neighbouring tiles are averaged until it fits.",
        between=(0.01, 10_000),
        name="tile_map_mb",
    )
    targets: Sequence[str] = parameter(
        (), "Comma-separated targets to map, so that the maps can be finer. By default, all.", name="tile_map_targets"
    )
