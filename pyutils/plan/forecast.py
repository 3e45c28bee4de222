"""What --check_only prints: the time, tiles, disk and tasks to expect."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from pyutils.encoders.pace import USUAL_MM2
from pyutils.plan.analyses import ANALYSES
from pyutils.plan.jobs import Jobs
from pyutils.plan.run import Plan
from pyutils.run.analysis import CohortPlan

# Bytes: a tile's position, and a slide's thumbnail, overlay and metadata.
PER_TILE, PER_SLIDE = 16, 300_000
# The small pictures of its tiles.
PER_FETCHED_SLIDE = 40_000_000
USUAL_WIDTH = 1024
# Planning, the slides' status twice, the cohort, the report and publishing.
TASKS_OF_EVERY_RUN = 8


@dataclass(frozen=True)
class Counts:
    tiles: Mapping[str, list[int]]  # of each usable slide, by geometry
    imported: Mapping[str, list[int]]  # the bytes of each usable file, by encoder
    reachable: int = 0  # the slides that are there to be fetched


def forecast(plan: Plan, counts: Counts) -> str:
    cohort, jobs = plan.cohort, plan.jobs
    assert jobs
    slides, lines = sum(len(batch.slides) for batch in cohort.batches), []
    total = PER_SLIDE * slides
    remote = [slide.remote for batch in cohort.batches for slide in batch.slides if slide.remote]
    for name, geometry in sorted((name, key) for key, job in jobs.geometries.items() for name in job.wanted.keys):
        record, tiling = jobs.records[name], jobs.geometries[geometry].tiling
        guess = min(filter(None, (round(USUAL_MM2 * 1e6 / tiling.tile_um**2), tiling.max_tiles)))
        tiles = [*counts.tiles.get(geometry, []), *[guess] * counts.reachable]
        total += (size := sum(tiles) * (4 * (record.width or USUAL_WIDTH) + PER_TILE))
        lines.append(
            f"{name}: {len(tiles)} of {slides} slides usable, {sum(tiles):,} tiles, {_size(size)} of features"
            + ("" if record.width else f", if it gives {USUAL_WIDTH} values")
        )
    if remote:
        total += PER_FETCHED_SLIDE * counts.reachable
        in_all = f", {_size(sum(file.size or 0 for file in remote))}" * all(file.size for file in remote)
        lines.append(
            f"To fetch: {len(remote)} slides{in_all}, of which at most {cohort.options.fetching.fetch_gb:g} GB are on "
            f"disk at once. Each is taken to have {USUAL_MM2} mm² of tissue, and the network's time is not counted"
        )
    for name in cohort.imported:
        files = sum(entry.encoder == name for batch in cohort.batches for entry in batch.imports)
        total += sum(sizes := counts.imported.get(name, []))
        usable = f"{len(sizes)} of {files} feature files usable, {_size(sum(sizes))}"
        lines.append(f"{name}: {'one table of embeddings' if name in cohort.embedded else usable}")
    lines += [
        f"Analyses: {', '.join(name for name, why in cohort.skipped.items() if not why) or 'none'}",
        f"Disk: about {_size(total)} in the work folder and as much in --outdir, besides weights and result tables",
        f"Tasks: about {sum(_tasks(cohort, jobs))}, or fewer where features can be reused",
    ]
    lines += filter(None, (analysis.forecast_note for analysis in ANALYSES if analysis.name in jobs.analyses))
    if jobs.pace and (areas := [*_areas(jobs, counts), *[USUAL_MM2] * counts.reachable]):
        lines.insert(0, jobs.pace.forecast(areas, among=slides))
    listed = "".join(f"  {line}\n" for line in lines)
    return f"The inputs are sound. {cohort.options.files.outdir}/check/status.tsv has a row for each slide.\n\n{listed}"


def _areas(jobs: Jobs, counts: Counts) -> list[float]:
    """Each opened slide's tissue in mm², by its largest tiles. With --max_tiles, those cover the most."""
    name = max(counts.tiles, key=lambda name: jobs.geometries[name].tiling.tile_um, default=None)
    return [tiles * jobs.geometries[name].tiling.tile_um ** 2 / 1e6 for tiles in counts.tiles[name]] if name else []


def _tasks(cohort: CohortPlan, jobs: Jobs) -> Iterator[int]:
    yield TASKS_OF_EVERY_RUN + len(cohort.models) + bool(cohort.models) + cohort.tries_models
    for batch in cohort.batches:
        reduced = len({entry.encoder for entry in batch.imports})
        yield bool(batch.imports) + bool(batch.detections)
        for geometry in jobs.geometries.values() if batch.slides else ():
            reduced += len(geometry.wanted.keys)
            yield (3 + geometry.measured) * (not batch.fetched)
        yield 2 * batch.fetched
        yield reduced * (1 + jobs.maps.wanted)
    yield 2 * len(cohort.batches) * len(jobs.slide_encoders)
    yield from (len(reduction.poolings) for reduction in jobs.representations.values())
    yield from (record.tasks for record in jobs.analyses.values())


def _size(size: float) -> str:
    power = min(max(int(size).bit_length() - 1, 0) // 10, 4)
    return f"{size / 1024**power:.1f}".removesuffix(".0") + f" {('B', 'KB', 'MB', 'GB', 'TB')[power]}"
