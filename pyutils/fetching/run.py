"""A batch of slides that are on a server, and what the workflow is told of it."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

from pyutils.encoders.batch import Models
from pyutils.encoders.pace import USUAL_MM2, Pace, plural
from pyutils.encoders.recipe import Encoder
from pyutils.fetching.prefetch import clear_leftovers, size_of
from pyutils.fetching.settings import FetchJob
from pyutils.fetching.slides import FetchingTask, Part, Parts, failed, fetch_and_encode, recalled
from pyutils.fetching.transfer import Client
from pyutils.slides.run import Tiled
from pyutils.store.folders import StagedFolders
from pyutils.store.lookup import BatchFeatures
from pyutils.tables.features import Step
from pyutils.tables.results import MEASUREMENTS
from pyutils.task.batch import Entry, StagedSlide, staged_slides
from pyutils.task.command import Staged
from pyutils.task.errors import SlideError
from pyutils.task.files import write_json
from pyutils.task.isolation import run_isolated
from pyutils.task.records import write_record

UNOPENED = "It is on its server. A check does not fetch it."


@dataclass(frozen=True)
class FetchedGeometry:
    name: str
    required: bool
    tiling: str  # the folder of its grids and thumbnails
    digest: str  # of what that folder holds
    features: BatchFeatures


@dataclass(frozen=True)
class FetchedBatch:
    """What `subworkflows/fetching.nf` reads."""

    geometries: list[FetchedGeometry]
    albums: dict[str, list[str]]  # by slide
    lacking: Sequence[str]  # the slides that are still to be fetched
    message: str  # for the log: how long that will take, or what was done


def run_recall(
    name: str, batch: list[Entry], staged: Path, job: FetchJob, folders: StagedFolders, pace: Pace, out: Path
) -> None:
    clear_leftovers(folders)
    task = FetchingTask(name, job, folders, out)
    done, lacking = _sorted_out(staged_slides(batch, staged), task)
    caveat = f" That is for slides with {USUAL_MM2} mm² of tissue, and a network that keeps up."
    forecast = pace.forecast([USUAL_MM2] * len(lacking), among=len(batch)) + caveat if lacking else ""
    _write(done, task, forecast, [slide.slide_id for slide in lacking])


def run_fetching(
    name: str,
    batch: list[Entry],
    staged: Path,
    job: FetchJob,
    folders: StagedFolders,
    encoders: list[Encoder],
    weights: Staged,
    out: Path,
    threads: int = 1,
) -> None:
    fetch_batch(staged_slides(batch, staged), FetchingTask(name, job, folders, out, Models(encoders, weights, threads)))


def fetch_batch(slides: Sequence[StagedSlide], task: FetchingTask) -> None:
    done, lacking = _sorted_out(slides, task)
    made = run_isolated(partial(fetch_and_encode, task=task), lacking, crashed=partial(failed, task=task))
    done |= {slide.slide_id: parts for slide, parts in zip(lacking, made, strict=True)}
    usable = [slide for slide in lacking if any(part.stored for part in done[slide.slide_id].values())]
    tiles = sum(part.tiles for parts in made for part in parts.values())
    summary = (
        f"{plural(len(usable), 'slide')}, {sum(map(size_of, usable)) / 1e9:.2f} GB, {tiles:,} tiles encoded; "
        f"{len(lacking) - len(usable)} failed"
    )
    _write(done, task, summary)


def _sorted_out(slides: Sequence[StagedSlide], task: FetchingTask) -> tuple[dict[str, Parts], list[StagedSlide]]:
    """The slides that need no transfer, and the others. A check asks the server about each, and does no more."""
    done, lacking, client = {}, [], Client(timeout=task.job.options.fetch_timeout)
    for slide in slides:
        assert slide.remote
        try:
            if task.folders.checking or not slide.remote.md5:
                slide = replace(slide, remote=client.describe(slide.remote))
            if task.folders.checking:
                step = Step(slide.slide_id, "tile", warning=UNOPENED)
                done[slide.slide_id] = dict.fromkeys(task.job.geometries, Part(Tiled(step)))
            elif parts := recalled(slide, task):
                done[slide.slide_id] = parts
            else:
                assert slide.remote
                lacking.append(slide if slide.remote.size else replace(slide, remote=client.describe(slide.remote)))
        except SlideError as error:
            done[slide.slide_id] = failed(slide, str(error), task=task)
    return done, lacking


def _write(done: Mapping[str, Parts], task: FetchingTask, message: str, lacking: Sequence[str] = ()) -> None:
    """`found.json`, and the measurements if the run needs them."""
    geometries = []
    for name, geometry in task.job.geometries.items():
        features, folder, parts = BatchFeatures(), task.tiling(name), [done[slide][name] for slide in sorted(done)]
        for part in parts:
            features.rows += filter(None, (part.tiled.step, part.failure))
            features.add(part.stored)
        # An object store has no empty folders.
        write_json(folder / "tiles.json", [])
        content = json.dumps([name, features.files, list(map(asdict, features.rows))], sort_keys=True)
        digest = hashlib.sha256(content.encode()).hexdigest()
        geometries.append(FetchedGeometry(name, geometry.required, str(folder.relative_to(task.out)), digest, features))
        if geometry.measured:
            rows = [row for part in parts for row in part.tiled.measurements]
            MEASUREMENTS.write(task.out / "measurements.parquet", rows)
    albums = {slide: [str(part.album) for part in parts.values() if part.album] for slide, parts in done.items()}
    write_record(task.out / "found.json", FetchedBatch(geometries, albums, lacking, message))
