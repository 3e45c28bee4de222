"""Blocks of tiles from a run of slides, read ahead on threads, so that the model need not wait between slides."""

import queue
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from pyutils.slides.reader import Allocate, TileBlock, TileReader
from pyutils.task.errors import SlideError


@dataclass(frozen=True)
class Arrival:
    slide: int  # its position among the openers
    block: TileBlock | SlideError
    waited: float


def read_ahead(openers: Sequence[Callable[[], TileReader]], *, threads: int, allocate: Allocate) -> Iterator[Arrival]:
    """Every slide's blocks in order; a slide that cannot be opened gives its error in their place."""
    ahead: queue.Queue[tuple[int, Future[TileBlock] | Exception] | None] = queue.Queue(threads + 2)
    abandoned = threading.Event()

    def plan(pool: ThreadPoolExecutor) -> None:
        for slide, open_reader in enumerate(openers):
            try:
                reader = open_reader()
                for block in range(len(reader)):
                    ahead.put((slide, pool.submit(partial(reader.read, block, allocate))))
                    if abandoned.is_set():
                        return
            except Exception as error:
                ahead.put((slide, error))
        ahead.put(None)

    with ThreadPoolExecutor(threads) as pool:
        planner = threading.Thread(target=plan, args=(pool,), daemon=True)
        planner.start()
        try:
            while True:
                start = time.perf_counter()
                if (item := ahead.get()) is None:
                    return
                slide, coming = item
                if isinstance(coming, Exception) and not isinstance(coming, SlideError):
                    raise coming
                block = coming if isinstance(coming, SlideError) else coming.result()
                yield Arrival(slide, block, time.perf_counter() - start)
        finally:
            abandoned.set()
            while planner.is_alive():
                with suppress(queue.Empty):
                    ahead.get(timeout=0.01)
