"""Pass blocks of tiles from the readers through an engine, and keep count of the work."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from pyutils.encoders.engines import Embedded, Engine
from pyutils.encoders.stream import Arrival
from pyutils.slides.reader import TileBlock
from pyutils.task.errors import SlideError

Work = tuple[Arrival, Callable[[], Embedded] | None]


@dataclass
class Spent:
    """The work on one slide so far. Times are in seconds."""

    model: np.ndarray  # by encoder
    reading: float = 0
    waiting: float = 0
    tiles: int = 0
    dropped: int = 0


def submitted(arrivals: Iterable[Arrival], engine: Engine) -> Iterator[Work]:
    """Hand blocks to the engine a few ahead of the one whose result is wanted."""
    in_flight: deque[Work] = deque()
    for arrival in arrivals:
        in_flight.append(
            (arrival, None if isinstance(arrival.block, SlideError) else engine.submit(arrival.block.pixels))
        )
        if len(in_flight) > engine.in_flight:
            yield in_flight.popleft()
    yield from in_flight


def finished(
    work: Iterable[Work], spent: Spent, progress: Callable[[int], object] | None
) -> Iterator[tuple[TileBlock, Embedded]]:
    for arrival, wait in work:
        if isinstance(arrival.block, SlideError):
            raise arrival.block
        assert wait is not None
        block, done = arrival.block, wait()
        if not all(np.isfinite(embeddings).all() for embeddings in done.embeddings):
            raise SlideError("A model's output for it is not finite, even in float32. Check the model's weights.")
        spent.tiles += len(block.corners)
        spent.dropped += block.dropped
        spent.reading += block.seconds
        spent.waiting += arrival.waited
        spent.model += done.seconds
        if progress:
            progress(len(block.corners))
        yield block, done
