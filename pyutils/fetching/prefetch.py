"""Fetch slides ahead of the one that is being read, as far as the disk allows."""

import hashlib
import shutil
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from pyutils.fetching.transfer import Client
from pyutils.store.folders import Folders
from pyutils.task.batch import StagedSlide
from pyutils.task.errors import SlideError


def landing_folder(folders: Folders, batch: str, scratch: Path) -> Path:
    """Where a batch's slides are put."""
    return scratch / "fetching" if folders.work.scheme else _runs(folders) / folders.owner / batch


def clear_leftovers(folders: Folders) -> None:
    """Delete the slides of killed runs. Only one run at a time has an --outdir, though a check may go on beside it."""
    for run in () if folders.work.scheme or folders.checking else _runs(folders).glob("*"):
        if run.name != folders.owner:
            shutil.rmtree(run, ignore_errors=True)


def _runs(folders: Folders) -> Path:
    return Path(folders.work.path, "fetching", hashlib.sha256(str(folders.outdir).encode()).hexdigest()[:16])


def prefetched(
    slides: Sequence[StagedSlide], client: Client, folder: Path, *, room: int
) -> Iterator[StagedSlide | SlideError]:
    """Each slide in order, or why it did not come. It is deleted when the next is asked for.

    Their sizes must be known. Together they never take more than `room` bytes.
    """
    waiting, started, held = deque(enumerate(slides)), deque[tuple[StagedSlide, Future[None]]](), 0
    shutil.rmtree(folder, ignore_errors=True)
    pool = ThreadPoolExecutor(1)
    try:
        while waiting or started:
            while waiting and (not started or held + size_of(waiting[0][1]) <= room):
                number, slide = waiting.popleft()
                path = folder / str(number) / slide.path.name
                slide, held = replace(slide, path=path, files=[path]), held + size_of(slide)
                started.append((slide, pool.submit(_fetch, slide, client, room)))
            slide, transfer = started.popleft()
            yield error if isinstance(error := transfer.exception(), SlideError) else transfer.result() or slide
            slide.path.unlink(missing_ok=True)
            held -= size_of(slide)
    finally:
        pool.shutdown(cancel_futures=True)
        shutil.rmtree(folder, ignore_errors=True)


def size_of(slide: StagedSlide) -> int:
    assert slide.remote
    assert slide.remote.size is not None
    return slide.remote.size


def too_large(size: int, room: int) -> str:
    return (
        f"It has {size / 1e9:.3g} GB, and a task may hold {room / 1e9:.3g}. Raise --fetch_gb, or lower --fetch_tasks."
    )


def _fetch(slide: StagedSlide, client: Client, room: int) -> None:
    if size_of(slide) > room:
        raise SlideError(too_large(size_of(slide), room))
    assert slide.remote
    client.download(slide.remote, slide.path)
