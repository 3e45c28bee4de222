"""The results folder. It shows one whole run, and no file that histosignal did not write is ever changed.

A run's results are first gathered in `pipeline_info/incoming/`. Then the earlier run's go to `earlier/<time>/`, and
the new ones take their place. Those moves are written down before the first is made, so that if a run is killed among
them, the next one finishes them.
"""

import json
import posixpath
import signal
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import count, groupby
from pathlib import Path

from pyutils.store.folders import LOCK, Folders, StagedFolders
from pyutils.store.places import Place
from pyutils.store.upgrades import unlisted_results
from pyutils.task.errors import InputError, examples
from pyutils.task.files import write_json

Moves = list[tuple[str, str]]

# What every run writes, so that a clash with a file of the user's is known before any work.
TABLES = ("slides/status", "slides/steps", "slides/quality", "cohort/patients", "cohort/targets", "cohort/table_one")
TABLES_OF_COHORT = ("cohort/programmes", "cohort/controls", "cohort/exclusions", "cohort/rna_quality")
NEXTFLOW_RECORDS = ("trace.txt", "timeline.html")
ALWAYS_WRITTEN = (
    "supplement.xlsx",
    *(f"{folder}{name}" for folder in ("", "share/") for name in ("report.html", "methods.txt")),
    *(f"pipeline_info/{name}" for name in ("parameters.json", "inputs.json", "versions.json", *NEXTFLOW_RECORDS)),
    *(f"{table}.{kind}" for table in (*TABLES, *TABLES_OF_COHORT) for kind in ("parquet", "tsv")),
)
NO_RESULTS = ("slides/status.", "slides/steps.", *(f"pipeline_info/{name}" for name in ("written/", *NEXTFLOW_RECORDS)))
# A folder is taken for a finished run while it has these. They leave first, and arrive last.
MARKS_OF_A_RUN = ("report.html", "cohort", "pipeline_info")


@dataclass(frozen=True)
class PublishingJob:
    results: list[str]  # the tasks' folders
    inputs: list[str]
    problems: list[str]  # why the run stopped, if it did


def run_publishing(job: PublishingJob, folders: StagedFolders, out: Path) -> None:
    folder, results = ResultsFolder(folders), [Place.at(address) for address in job.results]
    problems, notes = job.problems, []
    try:
        if problems:
            problems = folder.publish_stopped(results, problems)
        else:
            notes = folder.publish(results, inputs=job.inputs)
    except InputError as error:
        problems = problems + error.problems
    write_json(out, {"notes": notes, "problems": problems})


class ResultsFolder:
    def __init__(self, folders: Folders) -> None:
        self._folders, self._root = folders, folders.outdir
        self._records = folders.records.name
        self._incoming = f"{self._records}/incoming"

    def open(self) -> list[str]:
        """Finish any moves that a killed run left, and return the problems that would keep this run's results out."""
        if not self._folders.owner:
            return []
        try:
            self._finish_moves()
            shown = self._root.as_it_is_now()
            _refuse_clashes(shown, () if self._folders.checking else ALWAYS_WRITTEN, self._written(shown))
        except InputError as error:
            return error.problems
        return []

    def publish(self, results: Iterable[Place], *, inputs: Collection[str] = ()) -> list[str]:
        """Make the files below those folders the results, and return what the user is to be told.

        An earlier result that the user has edited, or that is among this run's `inputs`, stays unless it is in the way.
        """
        checking = self._folders.checking
        new = {name: file for name, file in _files(results).items() if name.startswith("check/") == checking}
        old = self._written(shown := self._root.as_it_is_now())
        _refuse_clashes(shown, new, old)
        (self._folders.records / "stopped").delete()
        sizes: dict[str, int | None] = {name: source.size for name, source in new.items()}
        bookkeeping = (f"{self._records}/written/", *(f"{self._records}/{name}" for name in NEXTFLOW_RECORDS))
        alike = all(name in new or name.startswith(bookkeeping) for name in old) and not _lacking(shown, sizes)
        if alike and all(source.has_bytes_of(shown / name) for name, source in new.items()):
            return []

        read = {address if "://" in address else str(Place.at(address).resolved()) for address in inputs}
        edited = [name for name, size in old.items() if size is not None and (shown / name).size != size]
        staying = {name for name in old.keys() - new if name in edited or str((self._root / name).resolved()) in read}
        arriving = self._gather(new, sizes | {name: old[name] for name in staying})
        # The tables of a check, or of a run that stopped at its slides, are not worth keeping.
        keep = not checking and (edited or any(not name.startswith(NO_RESULTS) for name in old))
        aside = self._aside() if keep else f"{self._incoming}/.replaced"
        for name in sorted(staying):
            (self._root / name).copy_to(self._root / aside / name)
        self._check_lock()
        leaving = old.keys() - staying
        out = self._whole_folders(leaving, source="", movable=lambda folder: self._holds_only(folder, leaving))
        gone = set(out)
        into = self._whole_folders(arriving, source=self._incoming, movable=lambda name: self._can_arrive(name, gone))
        self._move(
            [(name, f"{aside}/{name}") for name in out],
            [(f"{self._incoming}/{name}", name) for name in reversed(into)],
        )
        _require(self._root, sizes)
        notes = [f"The earlier results are now in {self._root / aside}."] if keep else []
        kept = sorted(staying.intersection(edited))
        return notes + [f"{name} is an earlier run's, and stays in --outdir because it was edited." for name in kept]

    def publish_stopped(self, results: Collection[Place], problems: list[str]) -> list[str]:
        """Keep the tables that say why a run stopped, never in a finished run's place. The `problems` name them."""
        if self._folders.checking or "report.html" not in self._written(self._root.as_it_is_now()):
            self.publish(results)
            return problems
        for name, source in _files(results).items():
            source.copy_to(self._folders.records / "stopped" / name)
        return [problem.replace("slides/status.tsv", "pipeline_info/stopped/slides/status.tsv") for problem in problems]

    def _written(self, shown: Place) -> dict[str, int | None]:
        """The earlier run's files that are still there, each with the size that it was written with, if known."""
        lists = [place for place in (shown / self._records / "written").children() if place.name.endswith(".json")]
        sizes: dict[str, int | None] = {}
        for place in lists:
            sizes |= json.loads(place.read()) | {f"{self._records}/written/{place.name}": None}
        sizes |= dict.fromkeys(unlisted_results(shown, any_listed=bool(lists), checking=self._folders.checking))
        return {name: size for name, size in sizes.items() if self._is_ours(shown, name)}

    def _is_ours(self, shown: Place, name: str) -> bool:
        """A link is the user's, unless it leads into the work folder or to a task's results that are gone."""
        place = shown / name
        if posixpath.normpath(name) != name or name.startswith(("/", "../")):
            return False
        if place.is_link():
            return place.is_below(self._folders.work) or (not place.is_file() and f"/{name}" in str(place.resolved()))
        return place.is_file()

    def _gather(self, new: Mapping[str, Place], sizes: Mapping[str, int | None]) -> list[str]:
        """Put the new results and their list into the incoming folder, and return their names."""
        incoming, listing = self._root / self._incoming, f"{self._records}/written/results.json"
        self._check_lock()
        incoming.delete()
        try:
            incoming.for_each(lambda name: new[name].copy_to(incoming / name, link=self._folders.link), new)
            _require(incoming, {name: sizes[name] for name in new})
            (incoming / listing).write(json.dumps(sizes, indent=1, sort_keys=True).encode())
        except (OSError, InputError):
            incoming.delete()
            raise
        return [*new, listing]

    def _aside(self) -> str:
        """A new folder for the earlier results."""
        start = time.strftime("earlier/%Y-%m-%d_%H-%M-%S")
        names = (f"{start}{f'_{number}' if number > 1 else ''}" for number in count(1))
        return next(name for name in names if not (self._root / name).exists())

    def _check_lock(self) -> None:
        """A task may outlive its run, and must not then disturb a later one."""
        lock = self._folders.records / LOCK
        if not (lock.is_file() and lock.read().decode() == self._folders.owner):
            raise InputError(f"--outdir: another run has taken over {self._root}. Give each run its own --outdir.")

    def _whole_folders(self, names: Iterable[str], *, source: str, movable: Callable[[str], bool]) -> list[str]:
        """Those files, with a folder in place of all of its own wherever it can be moved in one step."""
        verdicts: dict[str, bool] = {}

        def unit(name: str) -> str:
            for folder in _parents(name):
                if folder not in verdicts:
                    verdicts[folder] = (self._root / source / folder).can_rename_to(self._root) and movable(folder)
                if verdicts[folder]:
                    return folder
            return name

        return sorted({unit(name) for name in names}, key=lambda name: (_turn(name), name))

    def _holds_only(self, folder: str, names: Collection[str]) -> bool:
        place = self._root / folder
        return not place.is_link() and all(f"{folder}/{name}" in names for name in place.files())

    def _can_arrive(self, folder: str, gone: Collection[str]) -> bool:
        """Whether its name will be free, in a folder on the same disk."""
        if any(name in gone for name in (*_parents(folder), folder)):
            return True
        place = self._root / folder
        return not place.exists() and place.parent.is_folder() and self._root.can_rename_to(place.parent)

    def _move(self, leaving: Moves, arriving: Moves) -> None:
        (self._folders.records / "leaving.json").write(json.dumps(leaving).encode())
        (self._folders.records / "arriving.json").write(json.dumps(arriving).encode())
        self._finish_moves()

    def _finish_moves(self) -> None:
        """Nothing moves until both lists are written, and from then on every move is made."""
        leaving, arriving = (self._folders.records / f"{name}.json" for name in ("leaving", "arriving"))
        if not arriving.is_file():
            leaving.delete()
            return
        before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM, signal.SIGHUP})
        try:
            for journal in filter(Place.is_file, (leaving, arriving)):
                # The shorter of a move's two names is the result's own.
                for _, moves in groupby(json.loads(journal.read()), lambda move: _turn(min(move, key=len))):
                    self._move_together(dict(moves))
                journal.delete()
            (self._root / self._incoming).delete()
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)

    def _move_together(self, moves: Mapping[str, str]) -> None:
        """Those that a killed run has not made. What cannot be renamed is deleted only once its copy is seen."""
        now = self._root.as_it_is_now()
        moves = {source: target for source, target in moves.items() if (now / source).exists()}
        for source, target in moves.items():
            if (now / target).exists() and not (now / target).has_bytes_of(now / source):
                raise InputError(f"--outdir: {now / target} is in the way of a run's results. Move it, and run again.")
        if not now.scheme:
            for source, target in moves.items():
                (now / source).move_to(now / target)
            return
        now.for_each(lambda source: (now / source).copy_to(now / moves[source]), moves)
        _require(self._root, {target: (now / source).size for source, target in moves.items()})
        # The incoming folder is emptied at once.
        moved = [name for name in moves if not name.startswith(self._incoming)]
        now.for_each(lambda name: (now / name).delete(), moved)


def _files(results: Iterable[Place]) -> dict[str, Place]:
    """Those below the tasks' folders of results, by their names in --outdir."""
    folders = [folder.as_it_is_now() for folder in results]
    if gone := [folder for folder in folders if not folder.is_folder()]:
        raise InputError(f"Results are missing from the work folder: {examples(gone)}. Run again with -resume.")
    return {name: folder / name for folder in folders for name in folder.files()}


def _refuse_clashes(shown: Place, names: Iterable[str], old: Collection[str]) -> None:
    names = set(names)
    clashes = {name for name in names if name not in old and (shown / name).exists()}
    for folder in {folder for name in names for folder in _parents(name)}:
        if (shown / folder).exists() and not (shown / folder).is_folder():
            clashes.add(folder)
    if clashes:
        raise InputError(
            f"--outdir: {shown} holds files that histosignal did not write, under names that its results "
            f"need: {examples(sorted(clashes), 10)}. They were not changed. Give another --outdir, or move them, "
            "and run again with -resume."
        )


def _lacking(folder: Place, sizes: Mapping[str, int | None]) -> list[str]:
    return [name for name, size in sizes.items() if not (folder / name).is_file() or (folder / name).size != size]


def _require(folder: Place, sizes: Mapping[str, int | None]) -> None:
    if lacking := _lacking(folder.as_it_is_now(), sizes):
        raise InputError(
            f"--outdir: these files did not arrive whole in {folder}: {examples(sorted(lacking))}. "
            "Check that storage, and run again with -resume."
        )


def _turn(name: str) -> int:
    top = name.partition("/")[0]
    return MARKS_OF_A_RUN.index(top) if top in MARKS_OF_A_RUN else len(MARKS_OF_A_RUN)


def _parents(name: str) -> Iterator[str]:
    """`a` and `a/b` for `a/b/c`."""
    parts = name.split("/")
    return ("/".join(parts[:length]) for length in range(1, len(parts)))
