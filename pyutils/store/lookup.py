"""Look a batch's slides up in the feature store, and tell the workflow what is there and what is lacking."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from pyutils.slides.grid import grid_digest, read_grid
from pyutils.store.feature_files import FeatureFile
from pyutils.store.features import FeatureStore, Stored, Wanted
from pyutils.store.upgrades import has_current_key
from pyutils.tables.features import SLIDE_IDENTITY, Recipe, Step, encoded_step


@dataclass
class BatchFeatures:
    """What a task tells the workflow of its slides."""

    files: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # by encoder, in the work folder
    rows: list[Step] = field(default_factory=list)  # of the steps table
    lacking: list[str] = field(default_factory=list)  # the slides that are still to be encoded
    encoded: Counter[str] = field(default_factory=Counter)  # by encoder, the slides of which a tile was encoded now
    forecast: str = ""  # of the whole run's time, if this batch is like the others

    def add(self, stored: Iterable[Stored]) -> None:
        for features in stored:
            self.files[features.encoder].append(str(features.file))
            self.rows.append(features.step)


def look_up_batch(store: FeatureStore, grids: Path, wanted: Wanted) -> BatchFeatures:
    """Every slide that has a grid. One that lacks any encoder's features is only named, as `lacking`."""
    batch = BatchFeatures()
    for grid in sorted(grids.glob("*.parquet")):
        stored, lacking = look_up(store, grid, wanted)
        if lacking:
            batch.lacking.append(grid.stem)
        else:
            batch.add(stored)
    return batch


def look_up(store: FeatureStore, grid: Path, wanted: Wanted) -> tuple[list[Stored], dict[str, str]]:
    """A slide's stored features, and by encoder the keys of those that it lacks.

    Whatever is found is read whole, and put into both the work folder and --outdir.
    """
    usable, lacking, digest = [], {}, grid_digest(grid)
    for encoder, half in wanted.keys.items():
        key = f"{digest}-{half}"
        stored = _stored(store, grid, encoder, key, wanted.recipes[encoder])
        # The limit on corrupt tiles is no part of the key, so that raising it encodes only the slides that it failed.
        if stored and _dropped_share(stored.step) <= wanted.max_dropped:
            usable.append(stored)
        else:
            lacking[encoder] = key
    return usable, lacking


def _dropped_share(step: Step) -> float:
    return step.n_dropped / (step.n_dropped + (step.n_tiles or 0)) if step.n_dropped else 0


def _stored(store: FeatureStore, grid: Path, encoder: str, key: str, recipe: Recipe) -> Stored | None:
    if in_work := store.in_work(encoder, grid.stem, key):
        return store.publish(*in_work)
    for file in store.files(encoder, grid.stem):
        if (file.key == key or not has_current_key(file.stamp)) and file.whole_tiles and matches(file, grid, recipe):
            sample, tiles = file.stamp.get("sample"), file.whole_tiles
            dropped = sample["dropped"] if sample else len(read_grid(grid)[0]) - tiles
            step = encoded_step(grid.stem, encoder, tile_um=file.recipe["tile_um"], tiles=tiles, dropped=dropped)
            return store.add(file.place, key, step)
    return None


def matches(file: FeatureFile, grid: Path, recipe: Recipe) -> bool:
    """Whether a file is what this grid and this encoder's recipe would give."""
    tiles, stamp = read_grid(grid)
    return (
        all(file.recipe.get(name) == value for name, value in {**stamp["recipe"], **recipe}.items())
        and all(file.stamp["slide"].get(name) == stamp["slide"].get(name) for name in SLIDE_IDENTITY)
        and file.stamp["simulated"] == stamp["simulated"]
        # Corrupt tiles are missing from the features, so the grid may have more.
        and file.positions <= set(map(tuple, tiles.corners.tolist()))
    )
