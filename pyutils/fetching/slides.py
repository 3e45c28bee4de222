"""Take slides from a server to the feature store: each is fetched, tiled, measured, encoded and deleted."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from pyutils.encoders.batch import EncodingTask, Models, encode_and_store
from pyutils.encoders.progress import Progress
from pyutils.fetching.prefetch import landing_folder, prefetched
from pyutils.fetching.settings import FetchJob
from pyutils.fetching.transfer import Client
from pyutils.slides.album import write_album
from pyutils.slides.grid import read_grid
from pyutils.slides.opening import open_slide
from pyutils.slides.run import Tiled, failed_tiling, tile_and_measure
from pyutils.store.feature_files import positions_in
from pyutils.store.features import FeatureStore, Stored
from pyutils.store.folders import Folders
from pyutils.store.kept import Kept
from pyutils.store.lookup import look_up
from pyutils.store.places import Place
from pyutils.tables.features import Step
from pyutils.task.batch import StagedSlide
from pyutils.task.errors import SlideError

if TYPE_CHECKING:
    from pyutils.encoders.engines import Engine


@dataclass(frozen=True)
class FetchingTask:
    name: str  # of its batch
    job: FetchJob
    folders: Folders
    out: Path
    models: Models = field(default_factory=Models)

    def tiling(self, geometry: str) -> Path:
        """The folder of its grids and thumbnails."""
        return self.out / str(list(self.job.geometries).index(geometry)) / "tiling"

    def grid(self, geometry: str, slide: StagedSlide) -> Path:
        return self.tiling(geometry) / "grids" / f"{slide.slide_id}.parquet"

    def kept(self, geometry: str, slide: StagedSlide) -> Kept:
        return Kept(self.folders, slide, self.job.geometries[geometry].tiling, self.job.segmenter)


@dataclass(frozen=True)
class Part:
    """One slide, on one size of tile."""

    tiled: Tiled
    stored: Sequence[Stored] = ()
    album: Place | None = None
    tiles: int = 0  # that were encoded now
    failure: Step | None = None  # of its encoding


# A slide's parts, by the name of their geometry.
Parts = dict[str, Part]


def failed(slide: StagedSlide, reason: str, *, task: FetchingTask) -> Parts:
    return dict.fromkeys(task.job.geometries, Part(failed_tiling(slide, reason)))


def recalled(slide: StagedSlide, task: FetchingTask) -> Parts | None:
    """From the store alone, if that has all that the run needs."""
    parts, store = {}, FeatureStore(task.folders)
    for name, geometry in task.job.geometries.items():
        if not (tiled := (kept := task.kept(name, slide)).restore(task.tiling(name))):
            return None
        parts[name] = Part(tiled)
        if tiled.step.status == "ok":
            stored, lacking = look_up(store, task.grid(name, slide), geometry.wanted)
            if lacking or not _corners(stored) <= kept.pictured():
                return None
            parts[name] = Part(tiled, stored, kept.album)
    return parts


def fetch_and_encode(slides: Sequence[StagedSlide], *, task: FetchingTask) -> Iterator[Parts]:
    """Each model is loaded once, when a slide first needs it. Each slide is stored as soon as it is done."""
    options, engines = task.job.options, cache(task.models.start)
    progress = Progress(task.folders, f"Fetching and encoding {task.name}", total=len(slides), unit="slides")
    folder = landing_folder(task.folders, task.name, task.out.parent)
    coming = prefetched(slides, Client(timeout=options.fetch_timeout), folder, room=options.task_bytes)
    for slide, arrived in zip(slides, coming, strict=True):
        if isinstance(arrived, SlideError):
            yield failed(slide, str(arrived), task=task)
        else:
            yield {name: _part(name, arrived, task, engines) for name in task.job.geometries}
        progress.add(1)


def _part(name: str, slide: StagedSlide, task: FetchingTask, engines: Callable[[frozenset[str]], "Engine"]) -> Part:
    geometry, kept = task.job.geometries[name], task.kept(name, slide)
    folder, grid, scratch = task.tiling(name), task.grid(name, slide), task.out.parent
    if not (tiled := kept.restore(folder)):
        # Even if no analysis of this run reads the measurements, so that a later one need not fetch the slide.
        segmenter = task.job.segmenter if geometry.required else None
        (tiled,) = tile_and_measure(
            [slide], tiling=geometry.tiling, segmenter=segmenter, out=folder, threads=task.models.threads
        )
        kept.keep(tiled, folder)
    if tiled.step.status != "ok":
        return Part(tiled)

    (stored, lacking), tiles = look_up(FeatureStore(task.folders), grid, geometry.wanted), 0
    if lacking:
        encoding = EncodingTask(task.folders, grid.parent, geometry.wanted, scratch)
        (encoded,) = encode_and_store(engines(frozenset(lacking)), [replace(slide, keys=lacking)], encoding)
        if encoded.failure:
            return Part(tiled, failure=encoded.failure)
        stored, tiles = [*stored, *encoded.stored], encoded.tiles
    if not (corners := _corners(stored)) <= (pictured := kept.pictured()):
        write_album(open_slide(slide.path), corners | pictured, read_grid(grid)[0].side, album := scratch / "album.zip")
        Place.at(album).copy_to(kept.album)
        album.unlink()
    return Part(tiled, stored, kept.album, tiles)


def _corners(stored: Sequence[Stored]) -> set[tuple[int, ...]]:
    return {corner for features in stored for corner in positions_in(features.file)}
