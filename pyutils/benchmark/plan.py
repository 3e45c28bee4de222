"""When the benchmark runs, what it reads, and who competes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from pyutils.mil.settings import BagJob
from pyutils.pooling.settings import ReductionJob
from pyutils.predict.settings import (
    PERMUTATIONS_PER_TEST,
    BenchmarkOptions,
    Contest,
    Part,
    Scoring,
    further_permutations,
)
from pyutils.run.analysis import Analysis, CohortPlan, Representation, Run
from pyutils.run.names import refused
from pyutils.run.parameters import Parameters
from pyutils.run.saved import FinishedRun, Saved
from pyutils.tables.names import MIX

DEFAULT_PROGRAMMES = "assets/programmes_breast.gmt"
ALPHA = 0.05


class Benchmark(Analysis):
    name, needs_controls, needs_targets = "benchmark", True, True

    def lacking(self, options: Parameters) -> str | None:
        return None if options.has_target else "it needs --expression, --targets, --mutations or --predictions"

    def conflicts(self, options: Parameters) -> Iterator[str]:
        files = options.files
        if files.fold_file:
            fixed = ["folds", "gecko_folds", *(["repeats"] if options.benchmark.repeats > 1 else [])]
            yield from refused(options, fixed, "--fold_file fixes the folds. Leave out one of the two.")
        if files.predictions:
            why = "--predictions is audited with no slides or features. Run the two apart, and compare their reports."
            yield from refused(options, ["input", "apply", "simulate_patients"], why)
        if not files.mutations:
            yield from refused(options, ["mutated_genes"], "it names genes of --mutations. Give that file.")
        if not options.simulated and not (files.expression and files.input):
            yield from refused(options, ["genes"], "it needs --input and --expression. Give both.")
        if not (options.simulated or options.has_target or files.apply):
            yield from refused(options, ["only_with_targets"], "there is no target. Give one, or leave it out.")
        if not self.is_chosen(options):
            why = "it is for the benchmark, which --analyses leaves out. Leave out one of the two."
            yield from refused(options, ["genes", "mutations", "only_with_targets", "known", "predictions"], why)

    def tables(self, options: Parameters, saved: Saved, *, project: str, simulated: str) -> dict[str, str | None]:
        files = options.files
        if saved.models:
            return {"mutations": files.mutations, "models": saved.models[0]}
        programmes = files.expression and (files.programmes or f"{project}/{DEFAULT_PROGRAMMES}")
        return {
            "predictions": files.predictions,
            "mutations": files.mutations,
            "gene_sets": files.gene_sets if options.targets.genes else None,
            "programmes": f"{simulated}/programmes.gmt" if simulated else programmes,
        }

    def take_saved(self, finished: FinishedRun, saved: Saved) -> None:
        saved.models = finished.find("benchmark/models.parquet", "benchmark/fitted.parquet")
        for name in ("verdicts", "calibrations") if saved.models else ():
            saved.models += finished.find(f"benchmark/{name}.parquet")
        for encoder in finished.weights if saved.models and finished.parameters.targets.genes else ():
            saved.gene_models += finished.find(f"benchmark/gene_models/{encoder}.parquet")

    def has_saved(self, saved: Saved) -> bool:
        return bool(saved.models)

    def why_not_applied(self, saved: Saved) -> str:
        return "--apply uses a finished run's models" if saved.models else "the run that --apply names has no models"

    def review(self, cohort: CohortPlan, checked: Sequence[object]) -> None:
        """There must be enough permutations for Holm's correction."""
        options, targets = cohort.options, cohort.targets
        encoders = len(cohort.encoders) + len(cohort.imported) + sum(bool(model.over) for model in cohort.models)
        scores, permutations = targets * (encoders + bool(options.files.predictions)), options.benchmark.permutations
        if "permutations" not in options.given:
            permutations = max(permutations, PERMUTATIONS_PER_TEST * scores)
            cohort.options = replace(options, benchmark=replace(options.benchmark, permutations=permutations))
        if scores and permutations < (needed := round(targets / ALPHA) - 1):
            cohort.problems.append(
                f"--permutations: with {permutations}, none of the {targets} targets can reach {ALPHA} after Holm's "
                f"correction. Give {needed} or more, or leave it out."
            )
        if permutations < (needed := round(scores / ALPHA) - 1):
            cohort.warnings.append(
                f"With {permutations} permutations none of the {scores} scores can reach {ALPHA} after Holm's "
                f"correction. Set --permutations to {needed} or more."
            )

    def reduction(self, job: ReductionJob, run: Run) -> ReductionJob:
        budgets = sorted(set(run.options.benchmark.tile_budgets))
        return replace(job, budgets=budgets, seed=run.options.seed) if budgets and self.name in run.analyses else job

    def jobs(self, run: Run) -> "BenchmarkJobs":
        return benchmark_jobs(run)


@dataclass(frozen=True)
class BenchmarkJobs:
    """The lists of names are of encoders."""

    scoring: Scoring
    contests: list[Contest] = field(default_factory=list)
    genes: list[str] = field(default_factory=list)
    with_budgets: list[str] = field(default_factory=list)
    budgets: list[int] = field(default_factory=list)
    abmil: list[str] = field(default_factory=list)
    bags: BagJob | None = None
    early_verdicts: bool = False  # whether the tables must wait for slower tasks, which change no verdict
    further: list[Contest] = field(default_factory=list)  # they change no verdict
    needs_types: bool = False  # whether any of the other contests waits for tissue types
    tasks: int = 1


def benchmark_jobs(run: Run) -> BenchmarkJobs:
    options, encoders = run.options.benchmark, [one for one in run.representations if not one.variant_of]
    further = further_permutations(options.permutations, targets=run.targets, encoders=len(encoders) or 1)
    scoring = Scoring(
        permutations=options.permutations,
        seed=options.seed,
        components=options.pca_components,
        repeats=options.repeats,
        further_permutations=further,
        stated_reliability=options.reliability,
        specificity=options.specificity,
        rna_teacher=options.rna_teacher,
    )
    if run.saved.models:
        return BenchmarkJobs(scoring)
    contests = [Contest("controls", "controls")]
    contests += [Contest("predictions", "predictions")] if run.options.files.predictions else []
    for representation in run.representations:
        contests += [*_contests(representation, options), *_joined(representation, run)]
    types = {mix.encoder: mix for mix in run.mixes}
    mixes = [Contest("mix", f"the tissue types of {name}", [Part(name, MIX), Part(name, "mean")]) for name in types]
    alone = [
        Contest("type", one, [Part(one, "mean"), Part(name, "mean")]) for name in types for one in types[name].alone
    ]
    # A verdict asks for the mix of named types only where no tissue is measured, and slides always are.
    shares = [Part(name, MIX) for name in types if types[name].named and not run.encoders]
    if means := [Part(one.name, "mean") for one in encoders]:
        contests.insert(0, Contest("model", "the verdict's model", means + shares, needs_all=False))
    later = mixes + alone
    tiled = [one.name for one in encoders if one.has_own_tiles]
    genes = [one.name for one in encoders if run.options.targets.genes]
    with_budgets, abmil = tiled * bool(options.tile_budgets), tiled * options.abmil
    early = bool(genes or abmil or "gecko" in run.analyses)
    return BenchmarkJobs(
        scoring,
        contests,
        genes,
        with_budgets,
        sorted(set(options.tile_budgets)),
        abmil,
        run.bag_limits if abmil else None,
        early,
        later,
        bool(shares),
        tasks=len(contests + later) + len(with_budgets) + len(genes) + len(abmil) * (1 + len(run.batches)) + 1 + early,
    )


def _contests(representation: Representation, options: BenchmarkOptions) -> Iterator[Contest]:
    optional = ["graph"] * options.graph_decoder + ["random32", "pca32"] * options.projections
    for pooling in representation.poolings:
        for kind in ["plain"] if pooling != "mean" or representation.variant_of else ["encoder", *optional]:
            yield Contest(kind, representation.name, [Part(representation.name, pooling)])


def _joined(representation: Representation, run: Run) -> Iterator[Contest]:
    """An encoder's magnifications side by side. Its own one goes by its plain name."""
    name, powers = representation.name, run.options.benchmark.magnifications
    if len(powers) > 1 and not (representation.variant_of or representation.imported):
        variants = {one.name for one in run.representations if one.variant_of == name}
        parts = [Part(scaled if (scaled := f"{name}@{power}x") in variants else name, "mean") for power in powers]
        yield Contest("plain", f"{name}@{'+'.join(f'{power}x' for power in powers)}", parts)
