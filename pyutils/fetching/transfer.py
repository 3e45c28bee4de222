"""Fetch one file over HTTP. A broken transfer goes on from where it was, and the file's size and md5 are checked.

Servers often limit the speed of each connection, so a large file comes in several ranges side by side.
"""

import hashlib
import logging
import os
import re
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from email.utils import mktime_tz, parsedate_tz
from http import HTTPStatus
from http.client import HTTPException, HTTPResponse, IncompleteRead
from math import inf
from pathlib import Path
from time import sleep, time
from typing import TypeVar
from urllib.error import HTTPError, URLError
from urllib.parse import quote, urlsplit
from urllib.request import Request, urlopen

from pyutils.task.batch import Remote
from pyutils.task.errors import InputError, SlideError, is_out_of_space

log = logging.getLogger(__name__)

Result = TypeVar("Result")

TOKEN = "GDC_TOKEN"
# Seconds before each further attempt. One that brings new bytes starts them afresh.
WAITS: tuple[float, ...] = (1, 2, 4, 8, 15, 30, 60)
LONGEST_WAIT, CHUNK_BYTES = 600, 1 << 20
CONNECTIONS, SMALLEST_RANGE_BYTES = 6, 4 << 20
PASSING = {HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS, *range(500, 600)}


def gdc_file(api: str, file_id: str, *, size: int | None = None, md5: str | None = None) -> Remote:
    return Remote(f"{api.rstrip('/')}/data/{quote(file_id, safe='')}", size, md5, gdc=True)


@dataclass
class _Range:
    """What one connection is still to bring. With no `end`, that is the rest of the file."""

    start: int = 0
    end: int | None = None


class _ServerDown(Exception):
    """Every attempt has failed, for a cause that might have passed."""


class Client:
    """Raises `SlideError` for one file, and `InputError` if the server has failed for two in a row."""

    def __init__(self, *, timeout: float) -> None:
        self._timeout, self._was_down = timeout, False

    def describe(self, remote: Remote) -> Remote:
        """With its size and version, for the price of one byte."""

        def ask() -> Remote:
            with self._open(remote, {"Range": "bytes=0-0"}) as answer:
                if (size := _extent(answer, remote)[1] or remote.size) is None:
                    raise SlideError(f"{_host(remote)} does not say how large it is. Download it, and give its path.")
                return replace(remote, size=size, version=_version(answer))

        with self._outage_reported(remote):
            return _patiently(ask, remote)

    def download(self, remote: Remote, path: Path) -> None:
        """If it arrives damaged, it is fetched once more."""
        path.parent.mkdir(parents=True, exist_ok=True)
        for _ in range(2):
            with self._outage_reported(remote):
                stated = self._transfer(remote, path)
            if not stated or _md5(path) == stated:
                return
        raise SlideError(f"It came from {_host(remote)} twice with another md5 than {stated}. Get a new manifest.")

    def _transfer(self, remote: Remote, path: Path) -> str | None:
        """Return the md5 that the file should have."""
        path.write_bytes(b"")
        ranges = _patiently(lambda: self._ranges(remote), remote)

        def fetch(part: _Range) -> str | None:
            # A server may refuse some connections until others end. So the progress of any renews the patience of all.
            return _patiently(
                lambda: self._fill(remote, path, part), remote, lambda: sum(each.start for each in ranges)
            )

        with ThreadPoolExecutor(len(ranges)) as pool:
            stated, *_ = pool.map(fetch, ranges)
        return stated

    def _ranges(self, remote: Remote) -> list[_Range]:
        if remote.size and (count := min(remote.size // SMALLEST_RANGE_BYTES, CONNECTIONS)) > 1:
            with self._open(remote, {"Range": "bytes=0-0"}) as answer:
                if answer.status == HTTPStatus.PARTIAL_CONTENT:
                    return [_Range(remote.size * at // count, remote.size * (at + 1) // count) for at in range(count)]
        return [_Range()]

    def _fill(self, remote: Remote, path: Path, part: _Range) -> str | None:
        end, headers = part.end or remote.size, {}
        if (part.start or part.end) and part.start != end:
            headers["Range"] = f"bytes={part.start}-{end - 1 if end else ''}"
        with self._open(remote, headers) as answer, path.open("r+b") as file:
            first, size = _extent(answer, remote)
            if not remote.md5 and remote.version not in (None, _version(answer)):
                raise SlideError(f"It changed on {_host(remote)} while it was fetched. Run again with -resume.")
            if first > part.start:
                raise IncompleteRead(b"")
            # A server may send the whole file in place of a range.
            part.start = file.seek(first)
            if not part.end:
                file.truncate()
            while part.start < (part.end or inf) and (chunk := answer.read1(CHUNK_BYTES)):
                if size and part.start + len(chunk) > size:
                    raise SlideError(f"{_host(remote)} sends more than its {size:,} bytes. Get a new manifest.")
                part.start += file.write(chunk)
            if part.start < (part.end or size or 0):
                raise IncompleteRead(b"")
            # The GDC states that of the whole file, in hexadecimal.
            stated = answer.headers.get("Content-MD5", "").lower()
        return remote.md5 or (stated if re.fullmatch("[0-9a-f]{32}", stated) else None)

    def _open(self, remote: Remote, headers: dict[str, str]) -> HTTPResponse:
        request = Request(quote(remote.url, safe="%/:?&=+@,;~!$'()*[]#"), headers=headers)
        if remote.gdc and (token := "".join(os.environ.get(TOKEN, "").split())):
            # It must not follow a redirection to another host.
            request.add_unredirected_header("X-Auth-Token", token)
        answer: HTTPResponse = urlopen(request, timeout=self._timeout)
        return answer

    @contextmanager
    def _outage_reported(self, remote: Remote) -> Iterator[None]:
        try:
            yield
        except _ServerDown as cause:
            if self._was_down:
                raise InputError(
                    f"{_host(remote)} has failed for two files in a row ({cause}). Check that this task's machine can "
                    "reach it, and run again with -resume. What is finished is kept."
                ) from None
            self._was_down = True
            raise SlideError(
                f"It could not be fetched from {_host(remote)} ({cause}). Run again with -resume."
            ) from None
        self._was_down = False


def _patiently(attempt: Callable[[], Result], remote: Remote, progress: Callable[[], int] = lambda: 0) -> Result:
    waits, furthest = iter(WAITS), progress()
    while True:
        try:
            return attempt()
        except (OSError, HTTPException) as error:
            cause, asked = _passing_cause(error, remote)
        if progress() > furthest:
            waits, furthest = iter(WAITS), progress()
        if (wait := next(waits, None)) is None:
            raise _ServerDown(cause)
        log.info("%s: %s. Trying again.", _host(remote), cause)
        sleep(max(wait, min(asked, LONGEST_WAIT)))


def _md5(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()


def _passing_cause(error: Exception, remote: Remote) -> tuple[str, float]:
    """A few words, and the seconds that the server asks for. What cannot pass by waiting is raised.

    An error's own text may hold the address, and that may hold a secret.
    """
    if is_out_of_space(error):
        raise error
    if not isinstance(error, HTTPError):
        return type(error.reason if isinstance(error, URLError) else error).__name__, 0
    error.close()
    if error.code in PASSING:
        asked = error.headers.get("Retry-After", "")
        until = mktime_tz(date) - time() if (date := parsedate_tz(asked)) else 0
        return f"HTTP {error.code}", int(asked) if asked.isdecimal() else until
    remedy = "Get a new manifest." if remote.gdc else "Check its address."
    if remote.gdc and error.code in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        remedy = f"If access to it is controlled, set {TOKEN} to a current token that has that access."
    raise SlideError(f"{_host(remote)} does not give it (HTTP {error.code}). {remedy}") from None


def _extent(answer: HTTPResponse, remote: Remote) -> tuple[int, int | None]:
    """The first byte that is sent, and the size of the whole file."""
    part = re.search(r"(\d+)-\d+/(\d*)", answer.headers.get("Content-Range", ""))
    stated = part[2] if part else answer.headers.get("Content-Length", "") * (answer.status == HTTPStatus.OK)
    size = int(stated) if stated.isdecimal() else remote.size
    if remote.size not in (None, size):
        raise SlideError(f"On {_host(remote)} it has {size:,} bytes, and not {remote.size:,}. Get a new manifest.")
    return int(part[1]) if part else 0, size


def _version(answer: HTTPResponse) -> str | None:
    return answer.headers.get("ETag") or answer.headers.get("Last-Modified")


def _host(remote: Remote) -> str:
    return urlsplit(remote.url).hostname or "The server"
