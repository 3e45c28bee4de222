"""The problems and warnings that show only when the parameters, the tables and their files are seen together."""

from collections.abc import Iterator, Mapping

from pyutils.encoders.recipe import Encoder
from pyutils.fetching.prefetch import too_large
from pyutils.fetching.settings import FetchOptions
from pyutils.run.names import refused
from pyutils.run.parameters import Parameters
from pyutils.slides.scale import MAX_ENLARGEMENT
from pyutils.slides.settings import TilingOptions
from pyutils.tables.families import FAMILIES
from pyutils.task.batch import Entry
from pyutils.task.errors import Messages, abridged, examples


def without_tiles(options: Parameters) -> list[str]:
    """What cannot be done with one table of embeddings."""
    names = ["concepts", "slide_encoders", "abmil", "tile_budgets", "magnifications", "tile_map_targets", "export_h5"]
    names += ["tissue_types", "tissue_count"]
    names += ["pooling"] * (len(options.benchmark.pooling) > 1)
    why = "it needs tiles, and --input has one embedding for each slide or patient. Leave it out, or give the tiles."
    return refused(options, names, why)


def name_problems(encoders: list[Encoder], imported: list[str]) -> Iterator[str]:
    names = [encoder.name for encoder in encoders]
    for name in sorted({name for name in names if names.count(name) > 1}):
        yield f"--encoders: '{name}' is also one of --slide_encoders. Give the tile encoder another name."
    for name in names:
        if name.casefold() in map(str.casefold, imported):
            yield (
                f"--input: '{name}' names both imported features and one of --encoders, and the two cannot be mixed. "
                "Give the imported ones another name."
            )
    for name in names + imported:
        if name in ("intercept", *FAMILIES):
            yield f"'{name}' is the name of a control, so an encoder cannot have it. Give the encoder another name."


def too_coarse(slides: list[Entry], encoders: list[Encoder], total: int, options: TilingOptions) -> Iterator[str]:
    """The stated scales alone may fail more slides than the run allows."""
    if not encoders:
        return
    tile_mpp = options.tile_mpp or min(encoder.tile_mpp for encoder in encoders)
    coarse = [slide for slide in slides if (slide.mpp or 0) > tile_mpp * MAX_ENLARGEMENT]
    if len(coarse) == total or len(coarse) / total > options.max_failed_slides:
        yield (
            f"--input: {len(coarse)} of {total} slides are too coarse for tiles at {tile_mpp:g} µm/px: "
            f"{examples([slide.slide_id for slide in coarse])}. Correct their 'mpp', or set --tile_mpp "
            f"{max(slide.mpp or 0 for slide in coarse):g}."
        )


def beyond_the_disk(slides: list[Entry], options: FetchOptions) -> Iterator[str]:
    largest = max((slide for slide in slides if slide.remote), key=lambda slide: slide.bytes, default=None)
    if largest and largest.bytes > options.task_bytes:
        yield f"--input: {largest.name} is the largest slide to fetch. {too_large(largest.bytes, options.task_bytes)}"


def shared_files(entries: list[Entry], patient_of: Mapping[str, str]) -> Messages:
    """Problems for a file that is given for two patients, and a warning for those given twice for one."""
    first_with: dict[tuple[str | None, str | None], str] = {}
    problems, twice = [], []
    for entry in entries:
        slide = entry.slide_id
        first = first_with.setdefault((entry.source, entry.mask), slide)
        if patient_of[first] != patient_of[slide]:
            problems.append(
                f"--input: {entry.name} is given for slide {first} (patient {patient_of[first]}) and for slide "
                f"{slide} (patient {patient_of[slide]}). Remove one, or give both the same patient."
            )
        elif first != slide:
            twice.append(f"{first} and {slide}")
    warnings = [f"These slides are one file, which counts twice in its patient's mean: {examples(twice)}."]
    return Messages(abridged(problems, "--input"), warnings if twice else [])


def undetected(detections: Mapping[str, Entry], patient_of: Mapping[str, str]) -> Iterator[str]:
    lacking = sorted(set(patient_of.values()) - {patient_of[slide] for slide in detections})
    if detections and lacking:
        yield (
            f"{len(lacking)} patients have no slide with detections: {examples(lacking)}. They have no cell control, "
            "and are left out of the tests that need it."
        )
