"""The last part of the plan, once the encoders' own files have been read: the jobs of every step."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import cast

from pyutils.cohort.options import CohortJob, StatusJob
from pyutils.encoders.geometry import Geometry
from pyutils.encoders.pace import Pace, Trials
from pyutils.encoders.recipe import SAMPLE_ERROR, Encoder
from pyutils.export.settings import MapOptions
from pyutils.fetching.settings import FetchJob
from pyutils.gecko.settings import SHIPPED
from pyutils.plan.analyses import ANALYSES, AnalysisJobs, at_work
from pyutils.plan.applying import other_encoders
from pyutils.plan.checked import CheckedTables
from pyutils.plan.geometries import geometries_of
from pyutils.plan.pace import pace_of
from pyutils.plan.recipes import settle_numbers, unlike_saved
from pyutils.plan.slide_encoders import tiles_read
from pyutils.pooling.settings import PoolingJob, ReductionJob
from pyutils.report.record import RunRecord
from pyutils.run.analysis import CohortPlan, Representation, Run
from pyutils.run.names import by_name
from pyutils.run.parameters import Parameters
from pyutils.tables.features import Recipe
from pyutils.tables.names import BUDGETS, SAMPLE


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
    analyses: dict[str, AnalysisJobs]  # by the name of each that has any
    maps: MapOptions
    report: RunRecord


def plan_jobs(
    cohort: CohortPlan,
    checked: CheckedTables,
    resolved: Resolved,
    *,
    stored: Mapping[str, Recipe],
    saved: Mapping[str, Recipe],
) -> Jobs:
    """By encoder, `stored` has the recipe of features to match, and `saved` that of the models of --apply."""
    options, models, timed = cohort.options, resolved.records, resolved.trials.timed
    precisions = {name: trial.precision for name, trial in timed.items()}
    numbers = settle_numbers(options.encoding, precisions, _to_match(cohort, {**stored, **saved}))
    error = SAMPLE_ERROR if options.encoding.stable_mean else None
    settled = [
        replace(
            model,
            resampling=numbers.resampling,
            sample_error=error,
            precision=numbers.precisions.get(model.name, "float32"),
        )
        for model in models
    ]
    chosen = [model for model in settled if model.name in cohort.encoders]
    encoders = [*chosen, *(variant for encoder in chosen for variant in _magnifications(encoder, options))]
    encoders += [variant for analysis in ANALYSES for variant in analysis.variants(chosen, checked.analyses)]
    tiles_of, added = tiles_read(settled, encoders, cohort.imported, {**stored, **saved})
    encoders = sorted(encoders + added, key=lambda encoder: encoder.name)
    whole = [model for model in models if model.name in tiles_of]

    running = [analysis for analysis in ANALYSES if not cohort.skipped[analysis.name]]
    working = at_work(cohort.skipped, cohort.saved)
    run = Run(
        options=options,
        analyses=[analysis.name for analysis in running],
        saved=cohort.saved,
        encoders=encoders,
        representations=list(_representations(cohort, encoders, whole)),
        batches=cohort.batches,
        targets=cohort.targets,
        images=cohort.images,
        spots=cohort.spots,
        checked=checked.analyses,
    )
    run = replace(run, mixes=[mix for analysis in working for mix in analysis.mixes(run)])
    geometries = geometries_of(encoders, options, measured=any(analysis.needs_controls for analysis in running))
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
        representations={features.name: _reduction(features, run) for features in run.representations},
        status=StatusJob(options.tiling.max_failed_slides, "check" if options.running.check_only else "slides"),
        settling=CohortJob(any(analysis.needs_targets for analysis in running), options.benchmark.folds, options.seed),
        analyses={analysis.name: cast(AnalysisJobs, jobs) for analysis in working if (jobs := analysis.jobs(run))},
        maps=options.maps,
        report=RunRecord(
            {name: value for name, value in by_name(options).items() if name not in ("help", "help_all", "version")},
            sorted(options.given),
            cohort.warnings,
            cohort.skipped,
            checked.digests,
            checked.expression_scale,
            encoders,
            whole,
            cohort.imported,
            shipped_concepts=options.files.concepts in SHIPPED,
        ),
    )


def _to_match(cohort: CohortPlan, recipes: Mapping[str, Recipe]) -> dict[str, Recipe]:
    """Imported features have no precision."""
    encoding = {model.name for model in cohort.models if cohort.encoders and not model.over}
    return {name: recipe for name, recipe in recipes.items() if name in encoding and "precision" in recipe}


def _magnifications(encoder: Encoder, options: Parameters) -> Iterator[Encoder]:
    """At another magnification it is an encoder of its own, named like `uni@10x`."""
    for power in options.benchmark.magnifications:
        if 10 / power != encoder.tile_mpp:
            yield replace(encoder, name=f"{encoder.name}@{power}x", tile_mpp=10 / power, variant_of=encoder.name)


def _representations(cohort: CohortPlan, encoders: list[Encoder], whole: list[Encoder]) -> Iterator[Representation]:
    poolings = list(cohort.options.benchmark.pooling)
    for encoder in encoders:
        yield Representation(encoder.name, ["mean"] if encoder.variant_of else poolings, variant_of=encoder.variant_of)
    for name in cohort.imported:
        is_table = name in cohort.embedded
        yield Representation(name, ["mean"] if is_table else poolings, imported=True, whole_slides=is_table)
    for encoder in whole:
        yield Representation(encoder.name, ["mean"], imported=True, whole_slides=True)


def _reduction(features: Representation, run: Run) -> Reduction:
    """The mean takes no seed, so a new seed leaves its tasks cached."""
    options, mixed = run.options, run.options.encoding.allow_mixed_features
    job = ReductionJob(features.poolings, [], options.seed if len(features.poolings) > 1 else 0)
    for analysis in ANALYSES if features.has_own_tiles else ():
        job = analysis.reduction(job, run)
    return Reduction(
        job,
        [*features.poolings, *[BUDGETS] * bool(job.budgets), *[SAMPLE] * bool(job.sample)],
        options.files.export_h5 and not features.imported,
        [
            PoolingJob(features.name, pooling, 0, not features.variant_of, mixed)
            if pooling == "mean"
            else PoolingJob(features.name, pooling, options.seed, False, mixed)
            for pooling in features.poolings
        ],
    )
