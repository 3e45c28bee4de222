"""Encode a batch of slides into the feature store. Each slide is stored as soon as it is done."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from pyutils.encoders.pace import STABLE_TILES, Pace
from pyutils.encoders.progress import Progress
from pyutils.encoders.recipe import Encoder
from pyutils.slides.grid import read_grid
from pyutils.store.features import FeatureStore, Stored, Wanted
from pyutils.store.folders import Folders, StagedFolders
from pyutils.store.lookup import BatchFeatures, look_up, look_up_batch
from pyutils.tables.features import Step
from pyutils.task.batch import Entry, StagedSlide, staged_slides
from pyutils.task.command import Staged
from pyutils.task.isolation import run_isolated
from pyutils.task.records import write_record

if TYPE_CHECKING:
    from pyutils.encoders.engines import Engine


@dataclass(frozen=True)
class Models:
    """The encoders that a task may load, each with its weights."""

    encoders: Sequence[Encoder] = ()
    weights: Sequence[Path] = ()
    threads: int = 1

    def start(self, names: Collection[str]) -> "Engine":
        # Only the process that encodes needs torch.
        from pyutils.encoders.encoding import start_engine

        weights = {encoder.name: path for encoder, path in zip(self.encoders, self.weights, strict=True)}
        needed = [encoder for encoder in self.encoders if encoder.name in names]
        return start_engine(needed, weights, threads=self.threads)


@dataclass(frozen=True)
class EncodingTask:
    folders: Folders
    grids: Path
    wanted: Wanted
    scratch: Path

    def grid(self, slide: StagedSlide) -> Path:
        return self.grids / f"{slide.slide_id}.parquet"


@dataclass(frozen=True)
class EncodedSlide:
    stored: Sequence[Stored] = ()
    tiles: int = 0  # that went through the models, and were not taken from a stored file
    failure: Step | None = None


def run_look_up(grids: Path, wanted: Wanted, folders: StagedFolders, pace: Pace, out: Path) -> None:
    features = look_up_batch(FeatureStore(folders), grids, wanted)
    write_record(out, replace(features, forecast=pace.by_grids(grids, features.lacking)))


def run_encoding(
    name: str,
    batch: list[Entry],
    staged: Path,
    grids: Path,
    wanted: Wanted,
    folders: StagedFolders,
    encoders: list[Encoder],
    weights: Staged,
    out: Path,
    threads: int = 1,
) -> str:
    task, models = EncodingTask(folders, grids, wanted, out.parent), Models(encoders, weights, threads)
    features, summary = encode_batch(staged_slides(batch, staged), task, models, name=name)
    write_record(out, features)
    return summary


def encode_batch(
    slides: Sequence[StagedSlide], task: EncodingTask, models: Models, *, name: str = "Encoding"
) -> tuple[BatchFeatures, str]:
    """The slides' features, and a line for the log. What an earlier attempt has stored is not encoded again."""
    start, store, batch = time.perf_counter(), FeatureStore(task.folders), BatchFeatures()
    by_encoders = defaultdict(list)
    for slide in slides:
        stored, lacking = look_up(store, task.grid(slide), task.wanted)
        batch.add(stored)
        if lacking:
            by_encoders[frozenset(lacking)].append(replace(slide, keys=lacking))
    work = partial(_encode_alike, task=task, models=models, name=name)
    outcomes = [outcome for group in by_encoders.values() for outcome in run_isolated(work, group, crashed=_crashed)]
    for outcome in outcomes:
        batch.add(outcome.stored)
        batch.rows += [outcome.failure] if outcome.failure else []
        batch.encoded.update(stored.encoder for stored in outcome.stored if outcome.tiles)
    counts = [outcome.tiles for outcome in outcomes if outcome.tiles]
    rate = sum(counts) / (time.perf_counter() - start)
    return batch, f"{len(counts)} slides, {sum(counts):,} tiles, {rate:.1f} tiles/s including start-up"


def _encode_alike(
    slides: Sequence[StagedSlide], *, task: EncodingTask, models: Models, name: str
) -> Iterator[EncodedSlide]:
    """For slides that lack the same encoders' features."""
    engine = models.start(slides[0].keys)
    most = STABLE_TILES if engine.embedders[0].encoder.sample_error else math.inf
    tiles = sum(min(len(read_grid(task.grid(slide))[0]), most) for slide in slides)
    return encode_and_store(engine, slides, task, Progress(task.folders, name, total=int(tiles), unit="tiles").add)


def encode_and_store(
    engine: "Engine", slides: Sequence[StagedSlide], task: EncodingTask, progress: Callable[[int], object] | None = None
) -> Iterator[EncodedSlide]:
    from pyutils.encoders.encoding import Encoding, encode_slides

    store, names = FeatureStore(task.folders), [embedder.encoder.name for embedder in engine.embedders]
    files = (file for slide in slides for name in names for file in store.files(name, slide.slide_id))
    earlier = [file.place.on_disk(task.scratch / "earlier") for file in files]
    blocks: list[int] = []

    def count(tiles: int) -> None:
        blocks.append(tiles)
        if progress:
            progress(tiles)

    apply_icc = task.wanted.recipes[names[0]]["apply_icc"]
    encoding = Encoding(task.grids, task.scratch, apply_icc, task.wanted.max_dropped, earlier, count)
    for slide, steps in zip(slides, encode_slides(slides, engine, encoding), strict=True):
        if steps[0].status == "ok":
            yield EncodedSlide([store.move_in(task.scratch, slide.keys, step) for step in steps], sum(blocks))
        else:
            yield EncodedSlide(failure=steps[0])
        blocks.clear()


def _crashed(slide: StagedSlide, reason: str) -> EncodedSlide:
    return EncodedSlide(failure=Step(slide.slide_id, "encode").failed(reason))
