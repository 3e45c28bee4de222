"""Slides as bags of tiles, read from disk when they are needed."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from pyutils.pooling.methods import Tiles, read_tiles
from pyutils.tables.features import Stamp, feature_stamp
from pyutils.task.errors import InputError

# Opening a file costs more than a small bag's arithmetic, so bags are kept until they fill this many bytes.
KEPT_BYTES = 32 << 20


@dataclass(frozen=True)
class Bag:
    """Rows of all three are the same tiles."""

    deep: np.ndarray  # (tiles, dimensions)
    concept: np.ndarray  # (tiles, the concept encoder's dimensions)
    corners: np.ndarray | None


class Bags:
    """Feature files by slide, from the deep encoder and from the concept encoder, which may be the same."""

    def __init__(self, deep: Mapping[str, Path], concept: Mapping[str, Path]) -> None:
        self.deep, self.concept = deep, concept
        self._kept: dict[str, Bag] = {}
        self._stamps: dict[Path, Stamp] = {}
        self._room = KEPT_BYTES

    def __getitem__(self, slide: str) -> Bag:
        if slide in self._kept:
            return self._kept[slide]
        deep = read_tiles(self.deep[slide])
        if self.deep[slide] == self.concept[slide]:
            bag = Bag(deep.embeddings, deep.embeddings, deep.corners)
        else:
            bag = _aligned(slide, deep, read_tiles(self.concept[slide]))
        if (size := bag.deep.nbytes + (0 if bag.concept is bag.deep else bag.concept.nbytes)) <= self._room:
            self._kept[slide], self._room = bag, self._room - size
        return bag

    def stamp(self, file: Path) -> Stamp:
        """What one of the files says of itself."""
        if file not in self._stamps:
            self._stamps[file] = feature_stamp(file)
        return self._stamps[file]

    def tiles(self, slide: str) -> int:
        return int(pq.read_metadata(self.deep[slide]).num_rows)


def staged_bags(features: Path) -> Bags:
    """The slides that have a file in both `concept/` and `deep/`, or in the first if there is no second."""
    folders = [features / name if (features / name).exists() else features / "concept" for name in ("concept", "deep")]
    concept, deep = ({path.stem: path for path in folder.glob("*.parquet")} for folder in folders)
    slides = sorted(concept.keys() & deep.keys())
    return Bags({slide: deep[slide] for slide in slides}, {slide: concept[slide] for slide in slides})


def filled(tiles: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """`size` of the tiles in random order. None comes twice before all have come once."""
    return np.concatenate([rng.permutation(tiles) for _ in range(-(-size // len(tiles)))])[:size]


def _aligned(slide: str, deep: Tiles, concept: Tiles) -> Bag:
    same = len(deep.embeddings) == len(concept.embeddings) and np.array_equal(deep.corners, concept.corners)  # type: ignore[arg-type]
    if not same:
        raise InputError(
            f"Slide {slide}: --gecko_encoder has {len(deep.embeddings)} tiles and --concept_encoder "
            f"{len(concept.embeddings)}, and they are not at the same places. Make both from the same tiles."
        )
    return Bag(deep.embeddings, concept.embeddings, deep.corners)
