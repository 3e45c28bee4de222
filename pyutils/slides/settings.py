"""What the user chooses about tiles."""

from dataclasses import asdict, dataclass
from typing import cast

from pyutils.tables.features import Recipe
from pyutils.task.parameter import parameter


@dataclass(frozen=True)
class TilingOptions:
    tile_mpp: float | None = parameter(
        None,
        "Microns per pixel of the tiles. By default each encoder's own, which for most is 0.5 (20×).",
        between=(0.1, 8),
    )
    tissue_mask: str = parameter(
        "stain",
        "How tissue is found: by its colour against the glass, or by the paper's rule of 70% dark pixels.",
        choices=("stain", "paper"),
    )
    segmenter: str = parameter(
        "classical",
        "What finds nuclei for the cell controls. instanseg needs the instanseg-torch package, and has not been "
        "run with its real weights.",
        choices=("classical", "instanseg"),
    )
    other_stains: bool = parameter(
        False, "Keep slides that are too brown to be H&E, such as immunostains or heavily pigmented tumours."
    )
    min_tissue: float = parameter(0.5, "The share of a tile that must be tissue.", between=(0, 1))
    max_tiles: int | None = parameter(
        None, "Keep a seeded random sample of at most this many tiles of each slide.", between=(1, 100_000_000)
    )
    max_dropped_tiles: float = parameter(
        0.1, "A slide fails if more than this share of its tiles is corrupt.", between=(0, 1)
    )
    max_failed_slides: float = parameter(
        0.2, "The run stops if more than this share of the slides fails.", between=(0, 1)
    )


@dataclass(frozen=True)
class Tiling:
    """All that decides where one encoder's tiles lie."""

    tile_px: int
    tile_mpp: float
    tissue_mask: str = TilingOptions.tissue_mask
    min_tissue: float = TilingOptions.min_tissue
    max_tiles: int | None = None
    seed: int | None = None
    other_stains: bool = False

    @property
    def recipe(self) -> Recipe:
        """Whether a slide is used at all changes none of its tiles."""
        return cast(Recipe, {name: value for name, value in asdict(self).items() if name != "other_stains"})

    @property
    def tile_um(self) -> float:
        return self.tile_px * self.tile_mpp
