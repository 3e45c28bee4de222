"""What a stored feature file says of itself, and how two of them relate."""

from dataclasses import dataclass
from functools import cached_property
from typing import cast

import pyarrow as pa
import pyarrow.parquet as pq

from pyutils.store.places import Place
from pyutils.store.upgrades import feature_recipe
from pyutils.tables.features import FEATURES, SLIDE_IDENTITY, Recipe, Stamp, read_corners, verified_tiles
from pyutils.tables.parquet import METADATA_KEY, checked_stamp
from pyutils.task.errors import InputError

# What reading a damaged file may raise.
DAMAGE = (OSError, ValueError, KeyError, pa.ArrowException)
# With these and the encoder's recipe, a tile's position decides its embedding.
SAME_SLIDE = ("sha256", "mpp", "tile_level0_px")
# The parts of a recipe that keep only a sample of the tiles.
SAMPLING = ("max_tiles", "seed", "sample_error")
# Where the weights came from. Their digest says whether they are the same.
ORIGIN = ("source", "revision")
# These may differ between two cohorts' features: besides the origin, what is only noise.
NOT_COMPARED = (*ORIGIN, "precision", "seed", "sample_error")


@dataclass(frozen=True)
class FeatureFile:
    place: Place
    stamp: Stamp  # as stored

    @classmethod
    def read(cls, place: Place) -> "FeatureFile | None":
        """None if there is no such file, or if it does not say that it holds histosignal's features."""
        try:
            with place.open() as file:
                text = (pq.read_schema(file).metadata or {}).get(METADATA_KEY)
            stamp = cast(Stamp, checked_stamp(place.name, text, FEATURES.name))
            return cls(place, stamp) if stamp["recipe"]["encoder"] and stamp["slide"]["slide_id"] else None
        except (*DAMAGE, InputError):
            return None

    @property
    def key(self) -> str | None:
        return self.stamp.get("key")

    @property
    def encoder(self) -> str:
        return self.stamp["recipe"]["encoder"]

    @property
    def slide_id(self) -> str:
        return self.stamp["slide"]["slide_id"]

    @cached_property
    def recipe(self) -> Recipe:
        return feature_recipe(self.stamp["recipe"])

    @cached_property
    def whole_tiles(self) -> int:
        """Its number of tiles, all of which are read. 0 if any is damaged."""
        try:
            with self.place.open() as file:
                return verified_tiles(file)
        except DAMAGE:
            return 0

    @cached_property
    def positions(self) -> set[tuple[int, ...]]:
        return positions_in(self.place)

    def is_copy_of(self, other: "FeatureFile") -> bool:
        """Whether it has that key, or else that recipe, slide and values, as a file imported from it has."""
        if self.key == other.key:
            return True
        if self.recipe != other.recipe or not self._same_slide(other, SLIDE_IDENTITY) or not self.whole_tiles:
            return False
        with self.place.open() as ours, other.place.open() as theirs:
            return bool(pq.ParquetFile(ours).read().equals(pq.ParquetFile(theirs).read()))

    def supersedes(self, other: "FeatureFile") -> bool:
        """Whether it has the same recipe, or completes a sample, and has all of its tiles or is of a changed slide."""
        differing = {name for name in {*self.recipe, *other.recipe} if self.recipe.get(name) != other.recipe.get(name)}
        unsampled = not any(map(self.recipe.get, SAMPLING))
        if differing - {*ORIGIN, *(SAMPLING if unsampled else ())}:
            return False
        changed = not self.stamp["slide"].get("sha256") or not self._same_slide(other, SAME_SLIDE)
        return changed or other.positions <= self.positions

    def _same_slide(self, other: "FeatureFile", facts: tuple[str, ...]) -> bool:
        return all(self.stamp["slide"].get(name) == other.stamp["slide"].get(name) for name in facts)


def positions_in(place: Place) -> set[tuple[int, ...]]:
    with place.open() as file:
        corners = read_corners(file)
    return set() if corners is None else set(map(tuple, corners.tolist()))
