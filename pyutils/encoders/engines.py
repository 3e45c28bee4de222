"""Keep a CPU's cores or a GPU busy with blocks of tiles. Every embedder sees each block."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from typing import Protocol

import numpy as np
import torch

from pyutils.encoders.embedder import Embedder
from pyutils.slides.reader import plain_buffer


@dataclass(frozen=True)
class Embedded:
    """For each embedder: `(tiles, dimensions)` float32, and the seconds that it took."""

    embeddings: list[np.ndarray]
    seconds: list[float]


class Engine(Protocol):
    embedders: Sequence[Embedder]
    block_tiles: int
    in_flight: int  # how many blocks to submit before waiting for the first
    readers: int

    def allocate(self, shape: tuple[int, ...]) -> np.ndarray:
        """A uint8 buffer for a reader to fill."""

    def submit(self, tiles: np.ndarray) -> Callable[[], Embedded]:
        """Start on a block, and return the function that waits for it."""


def tiles_a_second(engine: Engine, block: np.ndarray, *, seconds: float) -> float:
    """While it is kept busy with one block for that long."""
    start, tiles = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < seconds:
        tiles += sum(len(wait().embeddings[0]) for wait in [engine.submit(block) for _ in range(engine.in_flight)])
    return tiles / elapsed


def _block_tiles(embedders: Sequence[Embedder], at_224_px: int) -> int:
    return max(1, at_224_px * 224**2 // (embedders[0].encoder.tile_px or 224) ** 2)


class CpuEngine:
    """One single-threaded stream for each core. They never wait for each other, and their number changes no result."""

    def __init__(self, embedders: Sequence[Embedder], *, threads: int) -> None:
        self.embedders = embedders
        self.block_tiles = _block_tiles(embedders, 4)
        self.in_flight = 2 * threads
        self.readers = 1 + threads // 8
        # Once it has freed a block this large, glibc keeps smaller ones for reuse. Until then every layer's output
        # is fresh memory from the system, which adds up to a tenth to the time.
        np.empty(30 << 20, np.uint8)
        self._streams = ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,))

    def allocate(self, shape: tuple[int, ...]) -> np.ndarray:
        return plain_buffer(shape)

    def submit(self, tiles: np.ndarray) -> Callable[[], Embedded]:
        return self._streams.submit(self._run, torch.from_numpy(tiles)).result

    def _run(self, tiles: torch.Tensor) -> Embedded:
        done = Embedded([], [])
        for embedder in self.embedders:
            start = time.perf_counter()
            done.embeddings.append(embedder.repaired(tiles, embedder.embed(tiles)).numpy())
            done.seconds.append(time.perf_counter() - start)
        return done


class CudaEngine:
    """Readers fill pinned memory; a block is copied on its own stream while the one before it is computed."""

    def __init__(self, embedders: Sequence[Embedder], *, threads: int) -> None:
        self.embedders = embedders
        self.block_tiles = _block_tiles(embedders, 128)
        self.in_flight = 2
        self.readers = max(1, threads - 1)
        self._copies = torch.cuda.Stream()

    def allocate(self, shape: tuple[int, ...]) -> np.ndarray:
        return torch.empty(shape, dtype=torch.uint8, pin_memory=True).numpy()

    def submit(self, tiles: np.ndarray) -> Callable[[], Embedded]:
        compute = torch.cuda.current_stream()
        with torch.cuda.stream(self._copies):
            on_device = torch.from_numpy(tiles).to("cuda", non_blocking=True)
        compute.wait_stream(self._copies)
        on_device.record_stream(compute)
        marks = [torch.cuda.Event(enable_timing=True, blocking=True) for _ in range(len(self.embedders) + 1)]
        marks[0].record()
        on_host = []
        for embedder, mark in zip(self.embedders, marks[1:], strict=True):
            on_host.append(embedder.embed(on_device).to("cpu", non_blocking=True))
            mark.record()

        # Holding `tiles` keeps its pinned memory from being given to a reader while the copy is under way.
        def wait(_: np.ndarray = tiles) -> Embedded:
            marks[-1].synchronize()
            return Embedded(
                [e.repaired(on_device, out).numpy().copy() for e, out in zip(self.embedders, on_host, strict=True)],
                [start.elapsed_time(end) / 1000 for start, end in pairwise(marks)],
            )

        return wait
