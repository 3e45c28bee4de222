"""The encoding step: from slides and their grids to feature files, with each model loaded once."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np
import torch

from pyutils.device import task_device
from pyutils.encoders.embedder import Embedder
from pyutils.encoders.engines import CpuEngine, CudaEngine, Embedded, Engine
from pyutils.encoders.networks import load_network
from pyutils.encoders.precision import cpu_has_bfloat16
from pyutils.encoders.recipe import Encoder
from pyutils.encoders.rounds import earlier_files, encode_in_rounds
from pyutils.encoders.stream import Arrival, read_ahead
from pyutils.encoders.versions import numbers_recipe
from pyutils.slides.grid import TileGrid, read_grid
from pyutils.slides.opening import damage_reported, open_slide
from pyutils.slides.reader import TileBlock, TileReader
from pyutils.tables.features import FeatureWriter, Recipe, SampleFacts, Step, encoded_step, feature_writer
from pyutils.task.batch import StagedSlide
from pyutils.task.errors import InputError, SlideError

log = logging.getLogger(__name__)

# A block, and the function that waits for its embeddings if it could be read.
Submitted = tuple[Arrival, Callable[[], Embedded] | None]


@dataclass(frozen=True)
class Encoding:
    grids: Path
    out: Path
    apply_icc: bool = False
    max_dropped: float = 0.1
    earlier: Sequence[Path] = ()  # feature files, named after their slides, whose tiles need not be encoded again
    progress: Callable[[int], object] | None = None  # is given the number of tiles in each block that is done


def start_engine(encoders: Sequence[Encoder], weights: Mapping[str, Path], *, threads: int) -> Engine:
    """Load encoders that share a tile size, on the GPU if there is one.

    Each works in the precision that its record states.
    """
    device = task_device()
    torch.set_num_threads(threads)
    embedders = [_embedder(encoder, weights[encoder.name], device) for encoder in encoders]
    torch.set_num_threads(1)
    log.info("Encoding in %s with %d threads", ", ".join(embedder.precision for embedder in embedders), threads)
    return (CudaEngine if device.type == "cuda" else CpuEngine)(embedders, threads=threads)


def _embedder(encoder: Encoder, weights: Path, device: torch.device) -> Embedder:
    stated = replace(encoder, half=encoder.precision)
    embedder = Embedder(stated, load_network(encoder, weights), device, mixed=encoder.precision != "float32")
    if embedder.precision != encoder.precision:
        raise InputError(
            f"Encoder '{encoder.name}': this run encodes in {encoder.precision}, which this task's GPU lacks. "
            "Choose one kind of card with --gpu_type, or set --precision float32."
        )
    if device.type == "cpu" and embedder.precision != "float32" and not cpu_has_bfloat16():
        log.warning(
            "This processor has no %s, and imitates it slowly. --precision float32 is faster.", embedder.precision
        )
    return embedder


def encode_slides(slides: Sequence[StagedSlide], engine: Engine, encoding: Encoding) -> Iterator[list[Step]]:
    """Write `features/<encoder>/<slide>.parquet`, and yield each slide's steps: one for each encoder, or a failure."""
    sampled = any(embedder.encoder.sample_error for embedder in engine.embedders)
    jobs = [_SlideJob(slide, engine, encoding) for slide in slides]
    for in_part, alike in groupby(jobs, key=lambda job: sampled or any(job.earlier)):
        if in_part:
            yield from (job.steps(job.write_part) for job in alike)
            continue
        # As one stream, so that the model never waits between slides.
        whole = list(alike)
        stream = _submitted([partial(job.open, job.grid) for job in whole], engine)
        for position, blocks in groupby(stream, key=lambda submitted: submitted[0].slide):
            yield whole[position].steps(partial(whole[position].write_whole, blocks))


def _submitted(openers: Sequence[Callable[[], TileReader]], engine: Engine) -> Iterator[Submitted]:
    """Hand blocks to the engine a few ahead of the one whose result is wanted."""
    in_flight: deque[Submitted] = deque()
    for arrival in read_ahead(openers, threads=engine.readers, allocate=engine.allocate):
        block = arrival.block
        in_flight.append((arrival, None if isinstance(block, SlideError) else engine.submit(block.pixels)))
        if len(in_flight) > engine.in_flight:
            yield in_flight.popleft()
    yield from in_flight


class _SlideJob:
    """One slide on its way through an engine. Each way to write it returns every encoder's kept and dropped tiles."""

    def __init__(self, slide: StagedSlide, engine: Engine, encoding: Encoding) -> None:
        self._slide, self._engine, self._encoding = slide, engine, encoding
        self.grid, self._stamp = read_grid(encoding.grids / f"{slide.slide_id}.parquet")
        paths = [path for path in encoding.earlier if path.stem == slide.slide_id]
        self.earlier = [
            earlier_files(paths, self._stamp["slide"], self._numbers(embedder)) for embedder in engine.embedders
        ]
        self._tiles, self._dropped = 0, 0
        self._read_s, self._wait_s, self._model_s = 0.0, 0.0, np.zeros(len(engine.embedders))

    def open(self, tiles: TileGrid) -> TileReader:
        with damage_reported(self._slide.path):
            return TileReader(
                open_slide(self._slide.path),
                tiles,
                tile_px=self._stamp["recipe"]["tile_px"],
                block_tiles=self._engine.block_tiles,
                apply_icc=self._encoding.apply_icc,
                resampling=self._engine.embedders[0].encoder.resampling,
            )

    def steps(self, write: Callable[[], list[tuple[int, int]]]) -> list[Step]:
        slide_id, tile_um = self._slide.slide_id, self._stamp["recipe"]["tile_um"]
        try:
            counts = write()
        except SlideError as error:
            return [Step(slide_id, "encode").failed(error)]
        times = (self._read_s, self._wait_s, self._model_s.sum())
        log.info("%s: %d tiles encoded; reading %.1f s, waiting %.1f s, model %.1f s", slide_id, self._tiles, *times)
        steps = []
        for embedder, (tiles, dropped), seconds in zip(self._engine.embedders, counts, self._model_s, strict=True):
            step = encoded_step(slide_id, embedder.encoder.name, tile_um=tile_um, tiles=tiles, dropped=dropped)
            steps.append(replace(step, read_s=self._read_s, wait_s=self._wait_s, model_s=float(seconds)))
        return steps

    def write_whole(self, blocks: Iterable[Submitted]) -> list[tuple[int, int]]:
        with ExitStack() as files:
            writers = [files.enter_context(self._writer(embedder)) for embedder in self._engine.embedders]
            for block, done in self._finished(blocks):
                for writer, embeddings in zip(writers, done.embeddings, strict=True):
                    writer.append(embeddings, block.corners)
            self._check_dropped(self._tiles, self._dropped)
        return [(self._tiles, self._dropped)] * len(writers)

    def write_part(self) -> list[tuple[int, int]]:
        def encode(tiles: TileGrid) -> Iterator[tuple[TileBlock, Embedded]]:
            return self._finished(_submitted([partial(self.open, tiles)], self._engine))

        samples = encode_in_rounds(self._slide.slide_id, self.grid, self._engine, self.earlier, encode)
        for sample in samples:
            self._check_dropped(len(sample.corners), sample.dropped)
        for embedder, sample in zip(self._engine.embedders, samples, strict=True):
            with self._writer(embedder, {"dropped": sample.dropped, "squared_error": sample.squared_error}) as writer:
                writer.append(sample.embeddings, sample.corners)
        return [(len(sample.corners), sample.dropped) for sample in samples]

    def _finished(self, blocks: Iterable[Submitted]) -> Iterator[tuple[TileBlock, Embedded]]:
        for arrival, wait in blocks:
            if isinstance(arrival.block, SlideError):
                raise arrival.block
            assert wait is not None
            block, done = arrival.block, wait()
            if not all(np.isfinite(embeddings).all() for embeddings in done.embeddings):
                raise SlideError("A model's output for it is not finite, even in float32. Check the model's weights.")
            self._tiles += len(block.corners)
            self._dropped += block.dropped
            self._read_s += block.seconds
            self._wait_s += arrival.waited
            self._model_s += done.seconds
            if self._encoding.progress:
                self._encoding.progress(len(block.corners))
            yield block, done

    def _numbers(self, embedder: Embedder) -> Recipe:
        """With the slide and a tile's position, this decides the tile's embedding."""
        numbers = numbers_recipe(embedder.encoder, precision=embedder.precision, apply_icc=self._encoding.apply_icc)
        return numbers | {"tile_px": self._stamp["recipe"]["tile_px"]}

    def _writer(self, embedder: Embedder, sample: SampleFacts | None = None) -> AbstractContextManager[FeatureWriter]:
        encoder, stamp = embedder.encoder, self._stamp.copy()
        model = Recipe(source=encoder.source, revision=encoder.revision, dimensions=embedder.dimensions)
        stamp["recipe"] = stamp["recipe"] | self._numbers(embedder) | model
        stamp["key"] = self._slide.keys.get(encoder.name)
        if sample and encoder.sample_error:
            stamp["sample"] = sample
        return feature_writer(self._encoding.out / "features" / encoder.name / f"{self._slide.slide_id}.parquet", stamp)

    def _check_dropped(self, tiles: int, dropped: int) -> None:
        if not tiles or dropped / (tiles + dropped) > self._encoding.max_dropped:
            raise SlideError(
                f"{dropped} of its {tiles + dropped} tiles are corrupt. "
                "Copy or scan it again, or raise --max_dropped_tiles."
            )
