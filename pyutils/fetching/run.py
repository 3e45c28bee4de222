"""A batch of slides that are on a server, and what the workflow is told of it."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial

from pyutils.encoders.pace import USUAL_MM2, Pace, plural
from pyutils.fetching.prefetch import clear_leftovers, size_of
from pyutils.fetching.slides import FetchingTask, Part, Parts, failed, fetch_and_encode, recalled
from pyutils.fetching.transfer import Client
from pyutils.store.lookup import BatchFeatures
from pyutils.tables.features import Step
from pyutils.tables.parquet import Row
from pyutils.tables.results import MEASUREMENTS
from pyutils.task.batch import StagedSlide
from pyutils.task.errors import SlideError
from pyutils.task.files import write_json
from pyutils.task.isolation import run_isolated

UNOPENED = "It is on its server. A check does not fetch it."


def run_recall(slides: Sequence[StagedSlide], task: FetchingTask, pace: Pace) -> None:
    """Take from the store what is there, and name the slides that are `lacking`."""
    clear_leftovers(task.folders)
    done, lacking = _sorted_out(slides, task)
    forecast = pace.forecast([USUAL_MM2] * len(lacking), among=len(slides)) if lacking else ""
    caveat = f" That is for slides with {USUAL_MM2} mm² of tissue, and a network that keeps up."
    _write(done, task, {"lacking": [slide.slide_id for slide in lacking], "forecast": forecast and forecast + caveat})


def run_fetch(slides: Sequence[StagedSlide], task: FetchingTask) -> None:
    done, lacking = _sorted_out(slides, task)
    made = run_isolated(partial(fetch_and_encode, task=task), lacking, crashed=partial(failed, task=task))
    usable = [slide for slide, parts in zip(lacking, made, strict=True) if any(own.stored for own in parts.values())]
    tiles = sum(part.tiles for parts in made for part in parts.values())
    summary = (
        f"{plural(len(usable), 'slide')}, {sum(map(size_of, usable)) / 1e9:.2f} GB, {tiles:,} tiles encoded; "
        f"{len(lacking) - len(usable)} failed"
    )
    _write(
        done | {slide.slide_id: parts for slide, parts in zip(lacking, made, strict=True)}, task, {"summary": summary}
    )


def _sorted_out(slides: Sequence[StagedSlide], task: FetchingTask) -> tuple[dict[str, Parts], list[StagedSlide]]:
    """The slides that need no transfer, and the others. A check asks the server about each, and does no more."""
    done, lacking, client = {}, [], Client(timeout=task.job.options.fetch_timeout)
    for slide in slides:
        assert slide.remote
        try:
            if task.folders.checking or not slide.remote.md5:
                slide = replace(slide, remote=client.describe(slide.remote))
            if task.folders.checking:
                step = Step(slide.slide_id, "tile", warning=UNOPENED)
                done[slide.slide_id] = dict.fromkeys(task.job.geometries, Part([step]))
            elif parts := recalled(slide, task):
                done[slide.slide_id] = parts
            else:
                assert slide.remote
                lacking.append(slide if slide.remote.size else replace(slide, remote=client.describe(slide.remote)))
        except SlideError as error:
            done[slide.slide_id] = failed(slide, str(error), task=task)
    return done, lacking


def _write(done: Mapping[str, Parts], task: FetchingTask, more: Row) -> None:
    """`found.json`, and the measurements if the run needs them. `subworkflows/fetching.nf` reads them."""
    geometries, slides = [], [done[slide] for slide in sorted(done)]
    for name, geometry in task.job.geometries.items():
        found, folder = BatchFeatures(), task.tiling(name)
        for part in (parts[name] for parts in slides):
            found.rows += part.steps
            found.add(part.stored)
        # An object store has no empty folders.
        write_json(folder / "tiles.json", [])
        rows = list(map(asdict, found.rows))
        digest = hashlib.sha256(json.dumps([name, found.files, rows], sort_keys=True).encode()).hexdigest()
        about = {"name": name, "required": geometry.required, "digest": digest, "found": vars(found) | {"rows": rows}}
        geometries.append(about | {"tiling": str(folder.relative_to(task.out))})
        if geometry.measured:
            rows = [row for parts in slides for row in parts[name].measurements]
            MEASUREMENTS.write(task.out / "measurements.parquet", rows)
    albums = {slide: [str(part.album) for part in parts.values() if part.album] for slide, parts in done.items()}
    write_json(task.out / "found.json", {"geometries": geometries, "albums": albums, "lacking": []} | more)
