"""When GECKO runs, what it reads, and which methods are fitted on which splits."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from pyutils.encoders.recipe import Encoder
from pyutils.gecko.settings import (
    ANCHORED,
    FOR_BENCHMARK,
    KEEP_ABLATION,
    SHIPPED,
    SUPERVISED,
    UNTRAINED,
    WITH_GENES,
    BagJob,
    SplitJob,
)
from pyutils.plan.analysis import Analysis, Run
from pyutils.plan.batches import Batch
from pyutils.plan.names import refused
from pyutils.plan.parameters import Parameters
from pyutils.plan.saved import FinishedRun, Saved
from pyutils.readers.concepts import ConceptRow, Region
from pyutils.store.upgrades import saved_methods

METHODS = ("gecko", ANCHORED, "gecko_genes", "intra", "tangle", "panther", "dual_abmil", *SUPERVISED)
# With no labels, only these say anything.
UNLABELLED = (*FOR_BENCHMARK, ANCHORED)
NO_TILES = "it needs the features of tiles, and --input has one embedding for each slide or patient"


class Gecko(Analysis):
    name = "gecko"

    def lacking(self, options: Parameters) -> str | None:
        return None if options.files.input and options.files.concepts else "it needs --concepts and --input"

    def conflicts(self, options: Parameters) -> Iterator[str]:
        if options.simulated:
            return
        if not options.files.concepts and not options.files.apply:
            names = ["label", "concept_encoder", "gecko_encoder", "allow_shared_patients"]
            yield from refused(options, names, "it is for GECKO, which needs --concepts. Give that file.")
        if not options.files.expression and set(options.gecko_methods.named) & set(WITH_GENES):
            yield "--gecko_methods: gecko_genes and tangle need --expression. Give that table, or leave them out."

    def tables(self, options: Parameters, saved: Saved, *, project: str, simulated: str) -> dict[str, str | None]:
        if saved.checkpoints:
            return {"checkpoint": next(iter(saved.checkpoints.values()))}
        if (concepts := options.files.concepts) in SHIPPED:
            return {"concepts": f"{project}/assets/concepts/{concepts}.tsv"}
        return {"concepts": concepts or f"{simulated}/concepts.csv"}

    def take_saved(self, finished: FinishedRun, saved: Saved) -> None:
        before = finished.parameters
        kept = saved_methods(finished.files, lead=before.gecko.lead, with_genes="gecko_genes" in methods(before))
        saved.checkpoints = {method: f"{finished.folder}/gecko/checkpoints/{method}.safetensors" for method in kept}

    def has_saved(self, saved: Saved) -> bool:
        return bool(saved.checkpoints)


@dataclass(frozen=True)
class GeckoFindings:
    """What the check of the tables found. Imported features meet texts and images through the `models`."""

    concept_encoder: str
    deep_encoder: str
    concepts: list[ConceptRow]
    needs_model: bool
    models: list[Encoder]
    regions: list[Region]

    @property
    def images(self) -> dict[str, ConceptRow]:
        return {row.image: row for row in self.concepts if row.image}

    @property
    def needs_types(self) -> bool:
        return any(row.tissue_type for row in self.concepts)


@dataclass(frozen=True)
class GeckoJobs:
    concept_encoder: str
    deep_encoder: str
    concepts: list[ConceptRow]  # to encode, if any is a text or an image
    images: list[str]
    bags: dict[str, BagJob]  # by batch
    needs_types: bool  # whether a concept is a tissue type
    splitting: SplitJob
    others: list[str]  # the encoders whose means are evaluated too
    tasks: int


def methods(options: Parameters) -> list[str]:
    named = list(options.gecko_methods.named) or [method for method in METHODS if method != "dual_abmil"]
    genes = options.files.expression or options.simulated
    chosen = [method for method in METHODS if named == ["all"] or method in (*named, options.gecko.lead)]
    ablations = [KEEP_ABLATION + keep for keep in dict.fromkeys(options.gecko_methods.keep_ablation)]
    return [method for method in chosen if genes or method not in WITH_GENES] + ablations


def deep_variants(findings: GeckoFindings, encoders: list[Encoder]) -> list[Encoder]:
    """The deep encoder once more, on the concept encoder's tiles, if its own are of another size."""
    by_name = {encoder.name: encoder for encoder in encoders}
    # A checkpoint has the variant's name, which starts with the encoder's.
    concept, deep = by_name.get(findings.concept_encoder), by_name.get(findings.deep_encoder.partition("@")[0])
    if not concept or not deep or abs(concept.tile_um - deep.tile_um) < 1e-6:
        return []
    return [deep.on_tiles_of(concept.tile_um, name=f"{deep.name}@{int(concept.tile_um + 0.5)}um")]


def gecko_jobs(run: Run, findings: GeckoFindings, images: list[str]) -> GeckoJobs:
    options, saved, variants = run.options, list(run.saved.checkpoints), deep_variants(findings, run.encoders)
    concept, deep = findings.concept_encoder, variants[0].name if variants else findings.deep_encoder
    by_scheme = {"applied": list(dict.fromkeys([*saved, UNTRAINED]))} if saved else _by_scheme(run)
    folds, by = options.benchmark.folds, "cohort" if options.files.fold_file else options.gecko_choices.gecko_folds
    return GeckoJobs(
        concept,
        deep,
        findings.concepts if findings.needs_model else [],
        images,
        {batch.name: _bags(batch, findings, run) for batch in run.batches},
        findings.needs_types,
        SplitJob([concept, deep], folds, by, by_scheme, replace(options.gecko, seed=options.seed), saved),
        [other.name for other in run.representations if not other.variant_of and other.name != deep],
        # Training is counted as one task. It takes more for a large cohort, as `gecko/packing.py` decides.
        tasks=3 + findings.needs_model + 3 * len(run.batches) + 2 * len(by_scheme.get("benchmark", ())),
    )


def _by_scheme(run: Run) -> dict[str, list[str]]:
    chosen, labelled = methods(run.options), bool(run.options.gecko_choices.label)
    return {
        "all": [*(method for method in chosen if labelled or method in UNLABELLED), UNTRAINED],
        "evaluation": [*chosen, UNTRAINED] if labelled else [],
        "benchmark": [method for method in chosen if method in FOR_BENCHMARK and "benchmark" in run.analyses],
    }


def _bags(batch: Batch, findings: GeckoFindings, run: Run) -> BagJob:
    """A saved model is not trained, and needs bags only for their recipe."""
    slides, limits = set(batch.slide_ids), run.bag_limits
    examples = {at: row for at, row in enumerate(findings.concepts) if row.slide_id in slides and row.concept}
    regions = [region for region in findings.regions if region.slide_id in slides]
    return replace(limits, examples=examples, regions=regions, tiles=1 if run.saved.checkpoints else limits.tiles)
