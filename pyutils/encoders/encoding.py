"""The encoding step: from slides and their grids to feature files, with each model loaded once."""

import logging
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
from pyutils.encoders.feeding import Spent, Work, finished, submitted
from pyutils.encoders.networks import load_network
from pyutils.encoders.precision import cpu_has_bfloat16
from pyutils.encoders.recipe import Encoder
from pyutils.encoders.rounds import earlier_files, encode_in_rounds
from pyutils.encoders.stream import read_ahead
from pyutils.encoders.versions import numbers_recipe
from pyutils.slides.grid import TileGrid, read_grid
from pyutils.slides.opening import damage_reported, open_slide
from pyutils.slides.reader import TileBlock, TileReader
from pyutils.tables.features import FeatureWriter, Recipe, Stamp, Step, encoded_step, feature_writer, grid_stamp
from pyutils.task.batch import StagedSlide
from pyutils.task.errors import InputError, SlideError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Encoding:
    grids: Path
    out: Path
    apply_icc: bool = False
    max_dropped: float = 0.1
    earlier: Sequence[Path] = ()  # feature files, named after their slides, whose tiles need not be encoded again
    progress: Callable[[int], object] | None = None  # told the number of tiles in each block that is done


def start_engine(encoders: Sequence[Encoder], weights: Mapping[str, Path], *, threads: int) -> Engine:
    """Load encoders that share a tile size, on the GPU if there is one.

    Each works in the precision that its record states.
    """
    device = task_device()
    cuda = device.type == "cuda"
    torch.set_num_threads(threads)
    embedders = [_embedder(encoder, weights[encoder.name], device) for encoder in encoders]
    torch.set_num_threads(1)
    log.info("Encoding in %s with %d threads", ", ".join(embedder.precision for embedder in embedders), threads)
    return (CudaEngine if cuda else CpuEngine)(embedders, threads=threads)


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
    """Write `features/<encoder>/<slide>.parquet`, and yield each slide's rows of the steps table."""
    sampled = any(embedder.encoder.sample_error for embedder in engine.embedders)
    earlier = {slide.slide_id: _earlier_files(slide, engine, encoding) for slide in slides}
    for in_part, group in groupby(slides, key=lambda slide: sampled or any(earlier[slide.slide_id])):
        if not in_part:
            yield from _encode_whole(list(group), engine, encoding)
            continue
        for slide in group:
            try:
                yield _encode_part(slide, earlier[slide.slide_id], engine, encoding)
            except SlideError as error:
                yield [Step(slide.slide_id, "encode").failed(error)]


def _earlier_files(staged: StagedSlide, engine: Engine, encoding: Encoding) -> list[list[Path]]:
    paths = [path for path in encoding.earlier if path.stem == staged.slide_id]
    if not paths:
        return [[] for _ in engine.embedders]
    grid = grid_stamp(encoding.grids / f"{staged.slide_id}.parquet")
    size = Recipe(tile_px=grid["recipe"]["tile_px"])
    numbers = [
        numbers_recipe(own.encoder, precision=own.precision, apply_icc=encoding.apply_icc) for own in engine.embedders
    ]
    return [earlier_files(paths, grid["slide"], recipe | size) for recipe in numbers]


def _encode_whole(slides: Sequence[StagedSlide], engine: Engine, encoding: Encoding) -> Iterator[list[Step]]:
    """As one stream, so that the model never waits between slides."""
    openers = [partial(_open_reader, slide, engine, encoding) for slide in slides]
    arrivals = read_ahead(openers, threads=engine.readers, allocate=engine.allocate)
    for position, work in groupby(submitted(arrivals, engine), key=lambda item: item[0].slide):
        try:
            yield _write_slide(slides[position], work, engine, encoding)
        except SlideError as error:
            yield [Step(slides[position].slide_id, "encode").failed(error)]


def _encode_part(staged: StagedSlide, earlier: list[list[Path]], engine: Engine, encoding: Encoding) -> list[Step]:
    grid, about = read_grid(encoding.grids / f"{staged.slide_id}.parquet")
    spent = Spent(np.zeros(len(engine.embedders)))

    def encode(tiles: TileGrid) -> Iterator[tuple[TileBlock, Embedded]]:
        opener = partial(_open_reader, staged, engine, encoding, tiles)
        arrivals = read_ahead([opener], threads=engine.readers, allocate=engine.allocate)
        return finished(submitted(arrivals, engine), spent, encoding.progress)

    samples = encode_in_rounds(staged.slide_id, grid, engine, earlier, encode)
    for sample in samples:
        _check_dropped(len(sample.corners), sample.dropped, encoding)
    for embedder, sample in zip(engine.embedders, samples, strict=True):
        stamp = about.copy()
        if embedder.encoder.sample_error:
            stamp["sample"] = {"dropped": sample.dropped, "squared_error": sample.squared_error}
        with _feature_file(staged, stamp, embedder, encoding) as file:
            file.append(sample.embeddings, sample.corners)
    return _step_rows(staged, about, engine, spent, [(len(sample.corners), sample.dropped) for sample in samples])


def _open_reader(staged: StagedSlide, engine: Engine, encoding: Encoding, tiles: TileGrid | None = None) -> TileReader:
    grid, about = read_grid(encoding.grids / f"{staged.slide_id}.parquet")
    with damage_reported(staged.path):
        return TileReader(
            open_slide(staged.path),
            tiles or grid,
            tile_px=about["recipe"]["tile_px"],
            block_tiles=engine.block_tiles,
            apply_icc=encoding.apply_icc,
            resampling=engine.embedders[0].encoder.resampling,
        )


def _write_slide(staged: StagedSlide, work: Iterable[Work], engine: Engine, encoding: Encoding) -> list[Step]:
    grid = grid_stamp(encoding.grids / f"{staged.slide_id}.parquet")
    spent = Spent(np.zeros(len(engine.embedders)))
    with ExitStack() as files:
        writers = [files.enter_context(_feature_file(staged, grid, own, encoding)) for own in engine.embedders]
        for block, done in finished(work, spent, encoding.progress):
            for writer, embeddings in zip(writers, done.embeddings, strict=True):
                writer.append(embeddings, block.corners)
        _check_dropped(spent.tiles, spent.dropped, encoding)
    return _step_rows(staged, grid, engine, spent, [(spent.tiles, spent.dropped)] * len(writers))


def _feature_file(
    staged: StagedSlide, grid: Stamp, embedder: Embedder, encoding: Encoding
) -> AbstractContextManager[FeatureWriter]:
    name, recipe = embedder.encoder.name, grid["recipe"] | _recipe(embedder, apply_icc=encoding.apply_icc)
    about = grid | {"recipe": recipe, "key": staged.keys.get(name)}
    return feature_writer(encoding.out / "features" / name / f"{staged.slide_id}.parquet", about)


def _check_dropped(tiles: int, dropped: int, encoding: Encoding) -> None:
    if not tiles or dropped / (tiles + dropped) > encoding.max_dropped:
        raise SlideError(
            f"{dropped} of its {tiles + dropped} tiles are corrupt. "
            "Copy or scan it again, or raise --max_dropped_tiles."
        )


def _step_rows(
    staged: StagedSlide, grid: Stamp, engine: Engine, spent: Spent, counts: list[tuple[int, int]]
) -> list[Step]:
    """`counts` are the tiles that each encoder has, and those that it dropped."""
    times = (spent.reading, spent.waiting, spent.model.sum())
    log.info("%s: %d tiles encoded; reading %.1f s, waiting %.1f s, model %.1f s", staged.slide_id, spent.tiles, *times)
    tile_um = grid["recipe"]["tile_um"]
    return [
        replace(
            encoded_step(staged.slide_id, own.encoder.name, tile_um=tile_um, tiles=tiles, dropped=dropped),
            read_s=spent.reading,
            wait_s=spent.waiting,
            model_s=seconds,
        )
        for own, (tiles, dropped), seconds in zip(engine.embedders, counts, spent.model.tolist(), strict=True)
    ]


def _recipe(embedder: Embedder, *, apply_icc: bool) -> Recipe:
    """Which model made the features, and what decides their values besides the tiles."""
    encoder = embedder.encoder
    numbers = numbers_recipe(encoder, precision=embedder.precision, apply_icc=apply_icc)
    return {**numbers, "source": encoder.source, "revision": encoder.revision, "dimensions": embedder.dimensions}
