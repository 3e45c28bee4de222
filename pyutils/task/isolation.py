"""Work through slides in a child process, so that a native crash costs one slide and not the batch."""

import multiprocessing
import signal
import sys
from collections.abc import Callable, Iterable, Sequence
from multiprocessing.connection import Connection
from typing import TypeVar

from pyutils.task.command import exhaustion_reported, start_task
from pyutils.task.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

# Any other signal, such as the kill that follows running out of memory, ends the task for Nextflow to handle.
CRASHES = {signal.SIGSEGV, signal.SIGBUS, signal.SIGABRT, signal.SIGFPE}


def run_isolated(
    work: Callable[[Sequence[Item]], Iterable[Result]], items: Sequence[Item], *, crashed: Callable[[Item, str], Result]
) -> list[Result]:
    """`work` yields one result for each item, in order. `crashed` gives the result of an item that kills it.

    `work` may read ahead, so an item is blamed only for a crash that happens while it runs alone.
    """
    results: list[Result] = []
    alone = False
    while pending := items[len(results) :]:
        attempt = pending[:1] if alone else pending
        finished, crash = _attempt(work, attempt)
        results += finished
        blamed = crash is not None and len(attempt) == 1 and not finished
        if blamed:
            reason = f"Reading it crashed the worker ({crash}), so the file is probably damaged. Copy or scan it again."
            results.append(crashed(attempt[0], reason))
        alone = crash is not None and not blamed
    return results


def _attempt(
    work: Callable[[Sequence[Item]], Iterable[Result]], items: Sequence[Item]
) -> tuple[list[Result], str | None]:
    # Not fork: neither CUDA nor an open slide survives it.
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_child, args=(work, items, sender), daemon=True)
    child.start()
    sender.close()
    results = []
    with receiver:
        while True:
            try:
                results.append(receiver.recv())
            except EOFError:
                break
    child.join()
    if results and isinstance(results[-1], InputError):
        raise results[-1]
    code = child.exitcode or 0
    if -code in CRASHES:
        return results, signal.Signals(-code).name
    if code:
        sys.exit(128 - code if code < 0 else code)
    if len(results) != len(items):
        raise RuntimeError(f"{len(results)} results for {len(items)} items")
    return results, None


def _child(work: Callable[[Sequence[Item]], Iterable[Result]], items: Sequence[Item], sender: Connection) -> None:
    start_task()
    try:
        with exhaustion_reported():
            for result in work(items):
                sender.send(result)
    except InputError as error:
        sender.send(error)
