"""Tell the plan what is at its paths, as `lib/Locations.groovy` does in the pipeline."""

import glob
import json
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic import JsonValue

from histosignal.places import PIPELINE
from pyutils.cohort.slide_choice import LISTING
from pyutils.plan.checked import CheckedTables
from pyutils.plan.checking import check_tables
from pyutils.plan.files import LAUNCH, SLIDES
from pyutils.plan.inputs import SURVEYED, Chosen, Request
from pyutils.plan.places import Answered, Listing, Seen, SeenResults
from pyutils.tables.names import NAMED_INPUT
from pyutils.task.errors import InputError
from pyutils.task.files import write_json

# What a results folder has besides the files in its lists.
UNLISTED = r"(earlier/\d{4}-|fetched/[^/]+/[0-9a-f]{16}\.|check/(status|steps)\.|pipeline_info/).*"
UNLISTED += r"|features/[^/]+/[^/]+\.parquet"


def located(text: object, base: Path) -> Path:
    return base / Path(str(text)).expanduser()


def seen(path: Path, *, with_files: bool = True) -> Seen:
    stat, problem = path.stat() if path.is_file() else None, None
    if not path.exists():
        problem = f"does not exist. Correct the path, which was read as {path}"
    elif not os.access(path, os.R_OK):
        problem = "cannot be read. Change its permissions."
    files = sorted(path.iterdir()) if with_files and path.is_dir() and not problem else []
    size, changed = (stat.st_size, str(stat.st_ctime_ns)) if stat else (None, None)
    inside = [seen(file) for file in files if file.is_file()]
    return Seen(str(path), path.name, path.exists(), path.is_dir(), problem, size, changed, inside)


def request_for(values: Mapping[str, JsonValue], launch: Path) -> Request:
    """Relative paths start in `launch`."""
    paths = {name: values[name] for name in SURVEYED if name in values}
    if isinstance(named := paths.get("input"), dict):
        del paths["input"]
        paths |= {NAMED_INPUT + encoder: path for encoder, path in named.items()}
    places = {name: seen(located(path, launch), with_files=False) for name, path in paths.items()}
    finished = None
    if "apply" in values:
        folder = located(values["apply"], launch)
        records = (folder / "pipeline_info" / f"{name}.json" for name in ("parameters", "inputs"))
        finished = SeenResults(
            [str(file.relative_to(folder)) for file in folder.rglob("*")],
            {file.stem: json.loads(file.read_bytes()) for file in records if file.is_file()},
            is_outdir=folder.resolve() == located(values.get("outdir", "results"), launch).resolve(),
        )
    return Request(values, places, str(PIPELINE), finished)


def checked(chosen: Chosen, launch: Path, folder: Path) -> tuple[CheckedTables, list[Answered]]:
    """Check the tables into `folder`, and look at every path that they name."""
    if not chosen.check:
        raise InputError(*chosen.problems)
    files = {name: located(text, launch) for name, text in chosen.check.paths.items()}
    listed = {name: _listed(listing, launch) for name, listing in chosen.listings.items()}
    for name, paths in listed.items():
        write_json(listing := folder / "listings" / name / LISTING, [str(path) for path in paths])
        files[name] = listing
    if absent := [
        f"{name}: {path} is no file. Correct the path." for name, path in files.items() if not path.is_file()
    ]:
        raise InputError(*chosen.problems, *absent)
    tables = check_tables(files, listed, chosen.check, folder)
    bases = {LAUNCH: launch, SLIDES: launch} | {name: path.parent for name, path in files.items()}
    if chosen.options.files.slide_dir:
        bases[SLIDES] = located(chosen.options.files.slide_dir, launch)
    return tables, [Answered(asked, seen(located(asked.path, bases[asked.base]))) for asked in tables.paths]


def _listed(listing: Listing, launch: Path) -> Sequence[Path]:
    """Hidden files and results are left out. As in the pipeline, `**` reaches into subfolders wherever it stands."""
    folder, pattern = located(listing.folder, launch), re.sub(r"\*\*(?!/)", "**/*", listing.glob)
    # Unlike Path.glob, this follows links to folders and passes over hidden files.
    paths = [folder / name for name in sorted(glob.glob(pattern, root_dir=folder, recursive=True))]  # noqa: PTH207
    for root in [path.parents[1] for path in paths if path.match("pipeline_info/versions.json")]:
        paths = [path for path in paths if not path.is_relative_to(root)] + _not_results(root, paths)
    return sorted((path for path in paths if path.is_file() and re.fullmatch(listing.names, path.name)), key=str)


def _not_results(root: Path, paths: Sequence[Path]) -> list[Path]:
    """Those in a results folder that are the user's. A run that left no list began in an empty one."""
    written = {name for file in root.glob("pipeline_info/written/*.json") for name in json.loads(file.read_bytes())}
    names = (path.relative_to(root).as_posix() for path in paths if written and path.is_relative_to(root))
    return [root / name for name in names if name not in written and not re.fullmatch(UNLISTED, name)]
