"""The last part of the plan, once the encoders' own files have been read: the jobs of every step."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from pyutils.cohort.options import CohortJob, StatusJob
from pyutils.encoders.geometry import Geometry
from pyutils.encoders.pace import Pace, Trials
from pyutils.encoders.recipe import SAMPLE_ERROR, Encoder
from pyutils.export.settings import MapOptions
from pyutils.fetching.settings import FetchJob
from pyutils.gecko.settings import SHIPPED
from pyutils.plan.analyses import at_work
from pyutils.plan.analysis import Representation, Run
from pyutils.plan.atlas import AtlasJobs, atlas_jobs
from pyutils.plan.benchmark import BenchmarkJobs, benchmark_jobs
from pyutils.plan.cohort import Cohort
from pyutils.plan.findings import Findings
from pyutils.plan.gecko import GeckoJobs, deep_variants, gecko_jobs
from pyutils.plan.geometries import geometries_of
from pyutils.plan.names import by_name
from pyutils.plan.pace import pace_of
from pyutils.plan.parameters import Parameters
from pyutils.plan.recipes import settle_numbers, unlike_saved
from pyutils.plan.saved import other_encoders
from pyutils.plan.slide_encoders import tiles_read
from pyutils.plan.spatial import SpatialJobs, spatial_jobs
from pyutils.plan.tissues import TissueJobs, sampled_tiles, tissue_jobs
from pyutils.pooling.settings import PoolingJob, ReductionJob
from pyutils.report.record import RunRecord
from pyutils.tables.names import BUDGETS, SAMPLE
from pyutils.tables.parquet import Provenance


@dataclass(frozen=True)
class Resolved:
    """What the weights say of each model, and how it ran on the kind of machine that will encode."""

    records: list[Encoder] = field(default_factory=list)
    trials: Trials = field(default_factory=Trials)


@dataclass(frozen=True)
class Reduction:
    job: ReductionJob
    methods: list[str]  # the files that it writes
    exported: bool  # whether the features are also written for TRIDENT and CLAM
    poolings: list[PoolingJob]


@dataclass(frozen=True)
class Jobs:
    problems: list[str]
    notes: list[str]
    records: dict[str, Encoder]
    slide_encoders: dict[str, str]  # the tile features that each reads
    geometries: dict[str, Geometry]
    fetching: FetchJob
    pace: Pace | None  # if any slide is encoded
    representations: dict[str, Reduction]
    status: StatusJob
    settling: CohortJob
    benchmark: BenchmarkJobs | None
    tissues: TissueJobs | None
    atlas: AtlasJobs | None
    gecko: GeckoJobs | None
    spatial: SpatialJobs | None
    maps: MapOptions
    report: RunRecord


def plan_jobs(
    cohort: Cohort,
    findings: Findings,
    resolved: Resolved,
    *,
    stored: Mapping[str, Provenance],
    saved: Mapping[str, Provenance],
) -> Jobs:
    """By encoder, `stored` has the recipe of features to match, and `saved` that of the models of --apply."""
    options, models, timed = cohort.options, resolved.records, resolved.trials.timed
    precisions = {name: trial.precision for name, trial in timed.items()}
    numbers = settle_numbers(options.encoding, precisions, _to_match(cohort, {**stored, **saved}))
    error = SAMPLE_ERROR if options.encoding.stable_mean else None
    settled = [
        replace(
            own,
            resampling=numbers.resampling,
            sample_error=error,
            precision=numbers.precisions.get(own.name, "float32"),
        )
        for own in models
    ]
    own = [model for model in settled if model.name in cohort.encoders]
    encoders = [*own, *(variant for encoder in own for variant in _magnifications(encoder, options))]
    encoders += deep_variants(findings.gecko, own) if findings.gecko else []
    tiles_of, added = tiles_read(settled, encoders, cohort.imported, {**stored, **saved})
    encoders = sorted(encoders + added, key=lambda encoder: encoder.name)
    whole = [model for model in models if model.name in tiles_of]

    running = [name for name, why in cohort.skipped.items() if not why]
    run = Run(options, running, cohort.saved, encoders, list(_representations(cohort, encoders, whole)), cohort.batches)
    working = {analysis.name: analysis for analysis in at_work(cohort.skipped, cohort.saved)}
    geometries = geometries_of(encoders, options, measured=any(working[name].needs_controls for name in running))
    tissues = tissue_jobs(run, findings.tissues, cohort.type_images) if "tissues" in working else None
    before = cohort.saved.weights
    problems = list(other_encoders(before, encoders + whole, cohort.imported)) if before else []
    return Jobs(
        problems=resolved.trials.problems or problems or list(unlike_saved(geometries.values(), saved)),
        notes=numbers.notes,
        records={record.name: record for record in [*models, *encoders]},
        slide_encoders=tiles_of,
        geometries=geometries,
        fetching=FetchJob(options.fetching, geometries, options.tiling.segmenter),
        pace=pace_of(cohort, geometries, encoders, timed),
        representations={one.name: _reduction(one, run) for one in run.representations},
        status=StatusJob(options.tiling.max_failed_slides, "check" if options.running.check_only else "slides"),
        settling=CohortJob("benchmark" in running, options.benchmark.folds, options.seed),
        benchmark=benchmark_jobs(run, tissues, targets=len(findings.targets)) if "benchmark" in working else None,
        tissues=tissues,
        atlas=atlas_jobs(run) if "atlas" in working else None,
        gecko=gecko_jobs(run, findings.gecko, cohort.images) if findings.gecko else None,
        spatial=spatial_jobs(run, cohort.spots) if "spatial" in working else None,
        maps=options.maps,
        report=RunRecord(
            {name: value for name, value in by_name(options).items() if name not in ("help", "help_all", "version")},
            sorted(options.given),
            cohort.warnings,
            cohort.skipped,
            findings.digests,
            findings.expression_scale,
            encoders,
            whole,
            cohort.imported,
            shipped_concepts=options.files.concepts in SHIPPED,
        ),
    )


def _to_match(cohort: Cohort, recipes: Mapping[str, Provenance]) -> dict[str, Provenance]:
    """Imported features have no precision."""
    encoding = {model.name for model in cohort.models if cohort.encoders and not model.over}
    return {name: recipe for name, recipe in recipes.items() if name in encoding and "precision" in recipe}


def _magnifications(encoder: Encoder, options: Parameters) -> Iterator[Encoder]:
    """At another magnification it is an encoder of its own, named like `uni@10x`."""
    for power in options.benchmark.magnifications:
        if 10 / power != encoder.tile_mpp:
            yield replace(encoder, name=f"{encoder.name}@{power}x", tile_mpp=10 / power, variant_of=encoder.name)


def _representations(cohort: Cohort, encoders: list[Encoder], whole: list[Encoder]) -> Iterator[Representation]:
    poolings = list(cohort.options.benchmark.pooling)
    for encoder in encoders:
        yield Representation(encoder.name, ["mean"] if encoder.variant_of else poolings, variant_of=encoder.variant_of)
    for name in cohort.imported:
        yield Representation(name, poolings, imported=True, whole_slides=name == cohort.embedded)
    for encoder in whole:
        yield Representation(encoder.name, ["mean"], imported=True, whole_slides=True)


def _reduction(own: Representation, run: Run) -> Reduction:
    """The mean takes no seed, so a new seed leaves its tasks cached."""
    options, budgeted = run.options, "benchmark" in run.analyses and own.has_own_tiles
    budgets = sorted(set(options.benchmark.tile_budgets)) if budgeted else []
    mixed = options.encoding.allow_mixed_features
    # Whichever analyses run, so that choosing others reads no features again.
    sample = sampled_tiles(sum(len(batch.slide_ids) for batch in run.batches)) if own.has_own_tiles else 0
    return Reduction(
        ReductionJob(own.poolings, budgets, options.seed if budgets or len(own.poolings) > 1 else 0, sample),
        [*own.poolings, *[BUDGETS] * bool(budgets), *[SAMPLE] * bool(sample)],
        options.files.export_h5 and not own.imported,
        [
            PoolingJob(own.name, pooling, 0, not own.variant_of, mixed)
            if pooling == "mean"
            else PoolingJob(own.name, pooling, options.seed, False, mixed)
            for pooling in own.poolings
        ],
    )
