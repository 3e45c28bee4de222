"""When tissue types are fitted, from which examples, and for which encoders."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from pyutils.pooling.settings import ReductionJob
from pyutils.readers.concepts import ConceptRow, class_key
from pyutils.run.analysis import NO_TILES, Analysis, CohortPlan, Mix, Run
from pyutils.run.checking import Checking
from pyutils.run.names import refused
from pyutils.run.parameters import Parameters
from pyutils.run.saved import FinishedRun, Saved
from pyutils.task.errors import InputError, examples
from pyutils.task.records import record_of, write_record
from pyutils.tissues.settings import Fitting, pooled_names

# About how many tiles the types are fitted to, and the least and the most of each slide.
SAMPLED, FEWEST_SAMPLED, MOST_SAMPLED = 16_384, 16, 256


class Tissues(Analysis):
    name = "tissues"

    def lacking(self, options: Parameters) -> str | None:
        return None if options.files.input else "it needs --input"

    def conflicts(self, options: Parameters) -> Iterator[str]:
        if not self.is_chosen(options) or not (options.files.input or options.simulated):
            why = "it is for tissue types, which need --input, and 'tissues' among any --analyses."
            yield from refused(options, ["tissue_types", "tissue_count", "pooled_types"], why)
        elif options.tissues.examples:
            yield from refused(options, ["tissue_count"], "--tissue_types names the types. Leave out one of the two.")
        elif not options.simulated:
            yield from refused(options, ["pooled_types"], "only named types are pooled alone. Give --tissue_types.")

    def tables(self, options: Parameters, saved: Saved, *, project: str, simulated: str) -> dict[str, str | None]:
        planted = simulated and not saved.types and "tissue_count" not in options.given
        return {"tissue_types": options.tissues.examples or (f"{simulated}/tissue_types.csv" if planted else None)}

    def take_saved(self, finished: FinishedRun, saved: Saved) -> None:
        for encoder in finished.weights:
            for file in finished.find(f"tissues/{encoder}/types.safetensors"):
                saved.types[encoder] = file

    def has_saved(self, saved: Saved) -> bool:
        return bool(saved.types)

    def check(self, checking: Checking) -> "TissueFindings | None":
        # Not at the top, because it brings scipy.
        from pyutils.tissues.inputs import read_type_examples

        path, annotations = checking.files.get("tissue_types"), checking.listed.get("tissue_types")
        if not (path and checking.tiled):
            return None
        table = path if annotations is None else None
        named = read_type_examples(table, annotations or (), checking.inputs, checking.tiled)
        needed = sorted(name for name in checking.imported if any(row.image for row in named.rows_for(name)))
        if unknown := [name for name in needed if name not in checking.models]:
            raise InputError(
                f"--tissue_types: its images need the model behind '{unknown[0]}'. Describe that in --encoders, under "
                "the same name, or give the examples as tiles of slides."
            )
        write_record(checking.folder / "tissue_types.json", named)
        images = checking.images["tissue_types"] = [row for row in named.rows if row.image]
        checking.needed.extend(checking.models[name] for name in needed)
        return TissueFindings({name: named.names(name) for name in sorted(checking.tiled)}, named.slides, images)

    def review(self, cohort: CohortPlan, checked: Sequence[object]) -> None:
        if types := record_of(TissueFindings, checked):
            cohort.problems += unknown_types(cohort.options, types)
        if not cohort.has_tiles:
            cohort.skipped[self.name], cohort.saved.types = NO_TILES, {}

    def reduction(self, job: ReductionJob, run: Run) -> ReductionJob:
        """Whichever analyses run, so that choosing others reads no features again."""
        return replace(job, sample=sampled_tiles(run.slides))

    def mixes(self, run: Run) -> list[Mix]:
        return [Mix(name, bool(job.fitting.names), job.pooled) for name, job in self.jobs(run).encoders.items()]

    def jobs(self, run: Run) -> "TissueJobs":
        return tissue_jobs(run, record_of(TissueFindings, run.checked), run.images.get("tissue_types", []))


@dataclass(frozen=True)
class TissueFindings:
    """What the check of --tissue_types found."""

    names: dict[str, list[str]]  # by encoder
    slides: list[str]  # that have examples
    images: list[ConceptRow]


@dataclass(frozen=True)
class Typing:
    """One encoder's types."""

    fitting: Fitting
    saved: str | None
    example_slides: list[str]
    has_images: bool  # among its examples
    pictured: bool
    pooled: list[str]  # the representations that compete


@dataclass(frozen=True)
class TissueJobs:
    encoders: dict[str, Typing]
    example_rows: list[ConceptRow]  # that name images
    example_images: list[str]
    tasks: int


def sampled_tiles(slides: int) -> int:
    """Of each slide. It is a power of two, so that a few more slides seldom have every batch read again."""
    return min(max(1 << (SAMPLED // slides).bit_length() >> 1, FEWEST_SAMPLED), MOST_SAMPLED)


def unknown_types(options: Parameters, findings: TissueFindings) -> Iterator[str]:
    names = sorted({name for of_encoder in findings.names.values() for name in of_encoder})
    if unknown := [name for name in options.tissues.pooled if class_key(name) not in ("none", *map(class_key, names))]:
        yield f"--pooled_types: there is no type {examples(unknown)}. Name some of {examples(names, 20)}, or none."


def tissue_jobs(run: Run, findings: TissueFindings | None, images: list[str]) -> TissueJobs:
    options, findings, encoders = run.options, findings or TissueFindings({}, [], []), {}
    for features in run.representations:
        encoder = features.name
        if features.has_own_tiles and (encoder in run.saved.types or not options.files.apply):
            names = findings.names.get(encoder, [])
            encoders[encoder] = Typing(
                Fitting(encoder, names, options.tissues.count, options.seed),
                run.saved.types.get(encoder),
                example_slides=findings.slides if names else [],
                has_images=any(row.encoder in ("", encoder) for row in findings.images),
                pictured=not features.imported,
                pooled=_competing(pooled_names(encoder, names), options),
            )
    batches = len(run.batches)
    each = 4 + batches + bool(images) + min(len(findings.slides), batches)
    tasks = sum(each + job.pictured * batches for job in encoders.values())
    return TissueJobs(encoders, findings.images, images, tasks)


def _competing(pooled: Mapping[str, str], options: Parameters) -> list[str]:
    wanted = set(map(class_key, options.tissues.pooled))
    return [features for name, features in pooled.items() if not wanted or class_key(name) in wanted]
