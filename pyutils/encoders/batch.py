"""Encode a batch of slides into the feature store. Each slide is stored as soon as it is done."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from pyutils.encoders.pace import STABLE_TILES
from pyutils.encoders.progress import Progress
from pyutils.encoders.recipe import Encoder
from pyutils.slides.grid import read_grid
from pyutils.store.features import FeatureStore, Stored, Wanted
from pyutils.store.folders import Folders
from pyutils.store.lookup import BatchFeatures, look_up
from pyutils.tables.features import Step
from pyutils.task.batch import StagedSlide
from pyutils.task.isolation import run_isolated

if TYPE_CHECKING:
    from pyutils.encoders.engines import Engine


@dataclass(frozen=True)
class EncodingTask:
    folders: Folders
    grids: Path
    wanted: Wanted
    encoders: Sequence[Encoder]
    weights: dict[str, Path]  # by encoder
    scratch: Path
    threads: int = 1
    name: str = "Encoding"  # in the log


@dataclass(frozen=True)
class EncodedSlide:
    stored: Sequence[Stored] = ()
    tiles: int = 0  # that went through the models, and were not taken from a stored file
    failure: Step | None = None


def encode_batch(slides: Sequence[StagedSlide], task: EncodingTask) -> tuple[BatchFeatures, str]:
    """The slides' features, and a line for the log. What an earlier attempt has stored is not encoded again."""
    start, store, batch = time.perf_counter(), FeatureStore(task.folders), BatchFeatures()
    by_encoders = defaultdict(list)
    for slide in slides:
        found = look_up(store, task.grids / f"{slide.slide_id}.parquet", task.wanted)
        batch.add(found.stored.values())
        if found.lacking:
            by_encoders[frozenset(found.lacking)].append(replace(slide, keys=found.lacking))
    outcomes = [
        outcome
        for group in by_encoders.values()
        for outcome in run_isolated(partial(encode_and_store, task=task), group, crashed=_crashed)
    ]
    for outcome in outcomes:
        batch.add(outcome.stored)
        batch.rows += [outcome.failure] if outcome.failure else []
        batch.encoded.update(str(own.step.encoder) for own in outcome.stored if outcome.tiles)
    counts = [outcome.tiles for outcome in outcomes if outcome.tiles]
    rate = sum(counts) / (time.perf_counter() - start)
    return batch, f"{len(counts)} slides, {sum(counts):,} tiles, {rate:.1f} tiles/s including start-up"


def encode_and_store(slides: Sequence[StagedSlide], *, task: EncodingTask) -> Iterator[EncodedSlide]:
    """For slides that lack the same encoders' features."""
    # Only the child process needs torch.
    from pyutils.encoders.encoding import start_engine

    encoders = [own for own in task.encoders if own.name in slides[0].keys]
    engine = start_engine(encoders, task.weights, threads=task.threads)
    most = STABLE_TILES if encoders[0].sample_error else math.inf
    tiles = sum(min(len(read_grid(task.grids / f"{slide.slide_id}.parquet")[0]), most) for slide in slides)
    return encode_with(engine, slides, task, Progress(task.folders, task.name, total=int(tiles), unit="tiles").add)


def encode_with(
    engine: "Engine", slides: Sequence[StagedSlide], task: EncodingTask, progress: Callable[[int], object] | None = None
) -> Iterator[EncodedSlide]:
    from pyutils.encoders.encoding import Encoding, encode_slides

    store, encoders = FeatureStore(task.folders), [own for own in task.encoders if own.name in slides[0].keys]
    earlier = [
        file.place.on_disk(task.scratch / "earlier")
        for slide in slides
        for encoder in encoders
        for file in store.files(encoder.name, slide.slide_id)
    ]
    apply_icc = task.wanted.recipes[encoders[0].name]["apply_icc"]
    blocks: list[int] = []

    def count(tiles: int) -> None:
        blocks.append(tiles)
        if progress:
            progress(tiles)

    encoding = Encoding(task.grids, task.scratch, apply_icc, task.wanted.max_dropped, earlier, count)
    for slide, steps in zip(slides, encode_slides(slides, engine, encoding), strict=True):
        tiles, stored = sum(blocks), []
        blocks.clear()
        if steps[0].status != "ok":
            yield EncodedSlide(failure=steps[0])
            continue
        for step in steps:
            file = task.scratch / "features" / str(step.encoder) / f"{slide.slide_id}.parquet"
            stored.append(store.add(file, slide.keys[str(step.encoder)], step))
            file.unlink()
        yield EncodedSlide(stored, tiles)


def _crashed(slide: StagedSlide, reason: str) -> EncodedSlide:
    return EncodedSlide(failure=Step(slide.slide_id, "encode").failed(reason))
