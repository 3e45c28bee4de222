"""Take slides from a server to the feature store: each is fetched, tiled, measured, encoded and deleted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from pyutils.encoders.batch import EncodingTask, encode_with
from pyutils.encoders.instanseg import instanseg_segmenter
from pyutils.encoders.progress import Progress
from pyutils.encoders.recipe import Encoder
from pyutils.fetching.kept import Kept, Tiled
from pyutils.fetching.prefetch import arrivals, landing_folder
from pyutils.fetching.settings import FetchJob
from pyutils.fetching.transfer import Client
from pyutils.slides.album import write_album
from pyutils.slides.grid import read_grid
from pyutils.slides.measurements import measure_slides
from pyutils.slides.opening import open_slide
from pyutils.slides.tiling import tile_slides
from pyutils.store.feature_files import positions_in
from pyutils.store.features import FeatureStore, Stored
from pyutils.store.folders import Folders
from pyutils.store.lookup import look_up
from pyutils.store.places import Place
from pyutils.tables.features import Step
from pyutils.tables.parquet import Row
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
    encoders: Sequence[Encoder] = ()
    weights: dict[str, Path] = field(default_factory=dict)  # by encoder
    threads: int = 1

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

    steps: list[Step]  # but for those of its stored features
    measurements: Sequence[Row] = ()
    stored: Sequence[Stored] = ()
    album: Place | None = None
    tiles: int = 0  # that were encoded now


# A slide's parts, by the name of their geometry.
Parts = dict[str, Part]


def failed(slide: StagedSlide, reason: str, *, task: FetchingTask) -> Parts:
    return dict.fromkeys(task.job.geometries, Part([Step(slide.slide_id, "tile").failed(reason)]))


def recalled(slide: StagedSlide, task: FetchingTask) -> Parts | None:
    """From the store alone, if that has all that the run needs."""
    parts, store = {}, FeatureStore(task.folders)
    for name, geometry in task.job.geometries.items():
        if not (tiled := (kept := task.kept(name, slide)).restore(task.tiling(name))):
            return None
        parts[name] = Part([tiled.step])
        if tiled.step.status == "ok":
            found = look_up(store, task.grid(name, slide), geometry.wanted)
            if found.lacking or not _corners(stored := list(found.stored.values())) <= kept.pictured():
                return None
            parts[name] = Part([tiled.step], tiled.measurements, stored, kept.album)
    return parts


def fetch_and_encode(slides: Sequence[StagedSlide], *, task: FetchingTask) -> Iterator[Parts]:
    """Each model is loaded once, and each slide is stored as soon as it is done."""
    options, worker = task.job.options, _Worker(task)
    progress = Progress(task.folders, f"Fetching and encoding {task.name}", total=len(slides), unit="slides")
    folder = landing_folder(task.folders, task.name, task.out.parent)
    coming = arrivals(slides, Client(timeout=options.fetch_timeout), folder, room=options.task_bytes)
    for slide, arrived in zip(slides, coming, strict=True):
        if isinstance(arrived, SlideError):
            yield failed(slide, str(arrived), task=task)
        else:
            yield {name: worker.part(name, arrived) for name in task.job.geometries}
        progress.add(1)


class _Worker:
    """Holds the models, which are loaded when a slide first needs them."""

    def __init__(self, task: FetchingTask) -> None:
        self._task, self._engine = task, cache(self._start_engine)
        self._segmenter = cache(instanseg_segmenter) if task.job.segmenter == "instanseg" else None

    def part(self, name: str, slide: StagedSlide) -> Part:
        task, kept = self._task, self._task.kept(name, slide)
        geometry, folder, grid = task.job.geometries[name], task.tiling(name), task.grid(name, slide)
        if not (tiled := kept.restore(folder)):
            (step,) = tile_slides([slide], tiling=geometry.tiling, out=folder, threads=task.threads)
            # Even if no analysis of this run reads them, so that a later one need not fetch the slide.
            measurable = [slide] * (step.status == "ok" and geometry.required)
            measured = measure_slides(measurable, grids=grid.parent, segmenter=self._segmenter)
            kept.keep(tiled := Tiled(step, [row for rows in measured for row in rows]), folder)
        if tiled.step.status != "ok":
            return Part([tiled.step])

        found = look_up(FeatureStore(task.folders), grid, geometry.wanted)
        stored, tiles = list(found.stored.values()), 0
        if found.lacking:
            encoding = EncodingTask(
                task.folders, grid.parent, geometry.wanted, task.encoders, task.weights, task.out.parent
            )
            (made,) = encode_with(
                self._engine(frozenset(found.lacking)), [replace(slide, keys=found.lacking)], encoding
            )
            if made.failure:
                return Part([tiled.step, made.failure], tiled.measurements)
            stored, tiles = [*stored, *made.stored], made.tiles
        if not (corners := _corners(stored)) <= (pictured := kept.pictured()):
            album = task.out.parent / "album.zip"
            write_album(open_slide(slide.path), corners | pictured, read_grid(grid)[0].side, album)
            Place.at(album).copy_to(kept.album)
            album.unlink()
        return Part([tiled.step], tiled.measurements, stored, kept.album, tiles)

    def _start_engine(self, names: frozenset[str]) -> "Engine":
        # Only a task that encodes needs torch.
        from pyutils.encoders.encoding import start_engine

        encoders = [encoder for encoder in self._task.encoders if encoder.name in names]
        return start_engine(encoders, self._task.weights, threads=self._task.threads)


def _corners(stored: Sequence[Stored]) -> set[tuple[int, ...]]:
    return {corner for own in stored for corner in positions_in(own.file)}
