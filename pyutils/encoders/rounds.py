"""Encode only some of a slide's tiles: those that no earlier run has, or as many as a stable mean needs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pyutils.encoders.engines import Embedded, Engine
from pyutils.encoders.sample import growing_samples, is_stable, squared_error
from pyutils.slides.grid import TileGrid
from pyutils.slides.reader import TileBlock
from pyutils.store.feature_files import SAME_SLIDE, FeatureFile
from pyutils.store.places import Place
from pyutils.tables.features import Recipe, SlideFacts, embedding_blocks, read_corners


@dataclass(frozen=True)
class Sample:
    """One encoder's tiles of a slide, in the grid's order."""

    corners: np.ndarray
    embeddings: np.ndarray
    dropped: int
    squared_error: float


def earlier_files(paths: Iterable[Path], slide: SlideFacts, numbers: Recipe) -> list[Path]:
    """The whole files that were made from this `slide` with these `numbers`, and have tiles that the others lack."""
    usable: list[Path] = []
    covered: set[tuple[int, ...]] = set()
    for path in paths:
        if not (file := FeatureFile.read(Place.at(path))):
            continue
        same_slide = slide["sha256"] and all(file.stamp["slide"].get(name) == slide.get(name) for name in SAME_SLIDE)
        same_numbers = all(file.recipe.get(name) == numbers.get(name) for name in numbers.keys() - {"sample_error"})
        if same_slide and same_numbers and file.whole_tiles and not file.positions <= covered:
            usable.append(path)
            covered |= file.positions
    return usable


def encode_in_rounds(
    slide_id: str,
    grid: TileGrid,
    engine: Engine,
    earlier: Sequence[Sequence[Path]],
    encode: Callable[[TileGrid], Iterator[tuple[TileBlock, Embedded]]],
) -> list[Sample]:
    """Each encoder stops by its own embeddings, so its sample is the same whichever others run beside it."""
    position = {tuple(corner): at for at, corner in enumerate(grid.corners.tolist())}
    errors = [embedder.encoder.sample_error for embedder in engine.embedders]
    values = [np.empty((len(grid), embedder.dimensions), np.float32) for embedder in engine.embedders]
    known, tried = np.zeros((len(values), len(grid)), bool), np.zeros(len(grid), bool)

    def keep(encoder: int, corners: np.ndarray, embeddings: np.ndarray) -> None:
        places = np.array([position.get(tuple(corner), -1) for corner in corners.tolist()], int)
        values[encoder][places[places >= 0]], known[encoder, places[places >= 0]] = embeddings[places >= 0], True

    for encoder, paths in enumerate(earlier):
        for path in paths:
            if (corners := read_corners(path)) is not None:
                keep(encoder, corners, np.vstack(list(embedding_blocks(path))))
    samples: dict[int, Sample] = {}
    for wanted in growing_samples(grid, slide_id) if any(errors) else [np.arange(len(grid))]:
        pending = [encoder for encoder in range(len(values)) if encoder not in samples]
        lacking = np.sort(wanted[~known[pending][:, wanted].all(axis=0) & ~tried[wanted]])
        tried[lacking] = True
        for block, done in encode(grid.take(lacking)) if len(lacking) else ():
            for encoder, embeddings in enumerate(done.embeddings):
                keep(encoder, block.corners, embeddings)
        for encoder in pending:
            whole = wanted[known[encoder, wanted]]
            dropped, error = len(wanted) - len(whole), errors[encoder]
            available = len(grid) - dropped
            if len(wanted) == len(grid) or (
                error and is_stable(values[encoder][whole], available=available, error=error)
            ):
                noise, rows = squared_error(values[encoder][whole], available=available), np.sort(whole)
                samples[encoder] = Sample(grid.corners[rows], values[encoder][rows], dropped, noise)
        if len(samples) == len(values):
            break
    return [samples[encoder] for encoder in range(len(values))]
