"""Fetch the STAR-Counts files that a GDC sample sheet lists, if none of them is on disk."""

import gzip
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from pyutils.fetching.settings import FetchOptions
from pyutils.fetching.transfer import Client, gdc_file
from pyutils.readers.star_counts import sheet_files
from pyutils.readers.text import UTF8
from pyutils.store.folders import StagedFolders
from pyutils.store.places import Place
from pyutils.tables.names import SAFE_NAME
from pyutils.task.command import Staged
from pyutils.task.errors import InputError, SlideError, abridged
from pyutils.task.records import write_record

AT_ONCE = 4


@dataclass(frozen=True)
class CountsJob:
    options: FetchOptions
    on_disk: Sequence[str]  # the names of the files that were found beside the sheet, its own among them
    encoding: str = UTF8


@dataclass(frozen=True)
class FetchedCounts:
    files: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def run_counts(sheet: Staged, job: CountsJob, folders: StagedFolders, out: Path) -> None:
    write_record(out, fetch_counts(sheet[0], job, store=folders.work / "counts", scratch=out.parent / "arriving"))


def fetch_counts(sheet: Path, job: CountsJob, *, store: Place, scratch: Path) -> FetchedCounts:
    """Each is kept below `store`, compressed, and is not fetched again: the GDC gives a changed file a new id."""
    client = Client(timeout=job.options.fetch_timeout)

    def fetch(file_id: str, name: str) -> str | None:
        try:
            if not (SAFE_NAME.fullmatch(file_id) and SAFE_NAME.fullmatch(name)):
                raise SlideError("Its id or name is not one of the GDC's. Download the sheet again.")
            if not place(file_id, name).is_file():
                client.download(gdc_file(job.options.gdc_url, file_id), file := scratch / file_id)
                place(file_id, name).write(gzip.compress(file.read_bytes(), 3, mtime=0))
                file.unlink()
        except SlideError as error:
            return f"{sheet.name}: {name}: {error} Or remove its row."
        return None

    def place(file_id: str, name: str) -> Place:
        return store / file_id / f"{name}.gz"

    try:
        listed = sheet_files(sheet, encoding=job.encoding) if len(job.on_disk) == 1 else {}
        with ThreadPoolExecutor(AT_ONCE) as pool:
            problems = list(filter(None, pool.map(fetch, listed, listed.values())))
    except InputError as error:
        return FetchedCounts(problems=error.problems)
    return FetchedCounts([str(place(*file)) for file in sorted(listed.items())], abridged(problems, sheet.name))
