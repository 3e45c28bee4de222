"""What --check_only prints: the tiles, disk and tasks to expect."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from pyutils.plan.cohort import Cohort
from pyutils.plan.jobs import Jobs

# Bytes: a tile's position, and a slide's thumbnail, overlay and metadata.
PER_TILE, PER_SLIDE = 16, 300_000
# Planning, the slides' status twice, the cohort, the report and publishing.
TASKS_OF_EVERY_RUN = 8


@dataclass(frozen=True)
class Counts:
    tiles: Mapping[str, list[int]]  # of each usable slide, by geometry
    imported: Mapping[str, list[int]]  # the bytes of each usable file, by encoder


def forecast(cohort: Cohort, jobs: Jobs, counts: Counts) -> str:
    slides, lines = sum(len(batch.slides) for batch in cohort.batches), []
    total, stated = PER_SLIDE * slides, {model.name for model in cohort.models if model.width}
    for name, geometry in sorted((name, own) for own, job in jobs.geometries.items() for name in job.wanted.keys):
        record, tiles = jobs.records[name], counts.tiles.get(geometry, [])
        total += (size := sum(tiles) * (4 * (record.width or 0) + PER_TILE))
        assumed = f", if it takes {record.tile_px} px and gives {record.width} values"
        lines.append(
            f"{name}: {len(tiles)} of {slides} slides usable, {sum(tiles):,} tiles, {_size(size)} of features"
            + ("" if (record.variant_of or name) in stated else assumed)
        )
    for name in cohort.imported:
        files = sum(entry.encoder == name for batch in cohort.batches for entry in batch.imports)
        total += sum(sizes := counts.imported.get(name, []))
        usable = f"{len(sizes)} of {files} feature files usable, {_size(sum(sizes))}"
        lines.append(f"{name}: {'one table of embeddings' if name == cohort.embedded else usable}")
    lines += [
        f"Analyses: {', '.join(name for name, why in cohort.skipped.items() if not why) or 'none'}",
        f"Disk: about {_size(total)} in the work folder and as much in --outdir, besides weights and result tables",
        f"Tasks: about {sum(_tasks(cohort, jobs))}, or fewer where features can be reused",
    ]
    lines += ["GECKO adds up to one task for each method and fold, if the cohort is large"] * bool(jobs.gecko)
    listed = "".join(f"  {line}\n" for line in lines)
    return f"The inputs are sound. {cohort.options.files.outdir}/check/status.tsv has a row for each slide.\n\n{listed}"


def _tasks(cohort: Cohort, jobs: Jobs) -> Iterator[int]:
    yield TASKS_OF_EVERY_RUN + len(cohort.models) + bool(cohort.models) + bool(cohort.encoders)
    for batch in cohort.batches:
        reduced = len({entry.encoder for entry in batch.imports})
        yield bool(batch.imports) + bool(batch.detections)
        for geometry in jobs.geometries.values() if batch.slides else ():
            reduced += len(geometry.wanted.keys)
            yield 3 + geometry.measured
        yield reduced * (1 + jobs.maps.wanted)
    yield 2 * len(cohort.batches) * len(jobs.slide_encoders)
    yield from (len(own.poolings) for own in jobs.representations.values())
    yield from (own.tasks for own in (jobs.benchmark, jobs.tissues, jobs.atlas, jobs.gecko, jobs.spatial) if own)


def _size(size: float) -> str:
    power = min(max(int(size).bit_length() - 1, 0) // 10, 4)
    return f"{size / 1024**power:.1f}".removesuffix(".0") + f" {('B', 'KB', 'MB', 'GB', 'TB')[power]}"
