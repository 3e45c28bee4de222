"""Say how far a task has come, in its own log and on the terminal."""

import logging
from contextlib import suppress
from time import monotonic

from pyutils.encoders.pace import duration
from pyutils.store.folders import Folders

log = logging.getLogger(__name__)

# A line is due after this long, and once this much more of the work is done.
QUIET_SECONDS, STEP = 60, 0.1


class Progress:
    """Of a task that has `total` of some `unit` to do. `lib/Progress.groovy` prints the lines that it leaves."""

    def __init__(self, folders: Folders, name: str, *, total: int, unit: str) -> None:
        self._file = folders.work / "progress" / folders.owner / f"{name}.txt"
        self._name, self._total, self._unit = name, total, unit
        self._start = self._logged_at = monotonic()
        self._done, self._due = 0, 0.0

    def add(self, count: int) -> None:
        self._done, now = self._done + count, monotonic()
        if now - self._logged_at < QUIET_SECONDS or not self._due < self._done < self._total:
            return
        self._logged_at, self._due = now, self._done + STEP * self._total
        left = (now - self._start) / self._done * (self._total - self._done)
        log.info(line := f"{self._name}: {self._done:,} of {self._total:,} {self._unit}, about {duration(left)} left")
        with suppress(OSError):
            self._file.write(line.encode())
