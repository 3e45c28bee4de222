"""When GECKO runs, what it reads, and which methods are fitted on which splits."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from pyutils.encoders.catalogue import may_read_text
from pyutils.encoders.recipe import Encoder
from pyutils.gecko.settings import (
    ANCHORED,
    FOR_BENCHMARK,
    KEEP_ABLATION,
    SHIPPED,
    SUPERVISED,
    UNTRAINED,
    WITH_GENES,
    Choices,
    SplitJob,
)
from pyutils.mil.settings import BagJob
from pyutils.readers.concepts import ConceptRow, Region
from pyutils.run.analysis import NO_TILES, Analysis, CohortPlan, Run
from pyutils.run.batches import Batch
from pyutils.run.checking import Checking
from pyutils.run.names import refused
from pyutils.run.parameters import Parameters
from pyutils.run.saved import FinishedRun, Saved
from pyutils.store.upgrades import saved_methods
from pyutils.task.records import record_of

METHODS = ("gecko", ANCHORED, "gecko_genes", "intra", "tangle", "panther", "dual_abmil", *SUPERVISED)
# With no labels, only these say anything.
UNLABELLED = (*FOR_BENCHMARK, ANCHORED)


class Gecko(Analysis):
    name, takes_splits = "gecko", True
    forecast_note = "GECKO adds up to one task for each method and fold, if the cohort is large"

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

    def completed(self, options: Parameters) -> Parameters:
        if options.files.concepts or options.gecko_choices.label or not options.simulated:
            return options
        return replace(options, gecko_choices=replace(options.gecko_choices, label="label"))

    def check_settings(self, options: Parameters, tables: Mapping[str, str]) -> Choices | None:
        return options.gecko_choices if "concepts" in tables or "checkpoint" in tables else None

    def check(self, checking: Checking) -> "GeckoFindings | None":
        # Not at the top, because it brings scipy.
        from pyutils.gecko.inputs import read_gecko_inputs, store_gecko_inputs

        choices, models = record_of(Choices, checking.settings), checking.models
        if not (choices and checking.tiled):
            return None
        readers = {name: name in models and may_read_text(models[name]) for name in checking.tiled}
        annotations = checking.listed.get("concepts", ())
        read = read_gecko_inputs(checking.files, checking.inputs, choices, encoders=readers, annotations=annotations)
        if read.needs_model and read.concept_encoder in checking.imported:
            if read.concept_encoder in models:
                checking.needed.append(models[read.concept_encoder])
            else:
                checking.inputs.problems.append(
                    f"--concepts: its images need the model behind '{read.concept_encoder}'. Describe that in "
                    "--encoders, under the same name, or give the examples as rows of slides' features."
                )
        store_gecko_inputs(read, checking.folder / "gecko.json")
        checking.images["concepts"] = [row for row in read.concepts if row.image]
        return GeckoFindings(read.concept_encoder, read.deep_encoder, read.concepts, read.needs_model, read.regions)

    def review(self, cohort: CohortPlan, checked: Sequence[object]) -> None:
        concepts = record_of(GeckoFindings, checked)
        if concepts and concepts.needs_types and cohort.skipped["tissues"]:
            cohort.problems.append("--concepts: some are tissue types, which --analyses leaves out. Add tissues to it.")
        if not cohort.has_tiles:
            cohort.skipped[self.name], cohort.saved.checkpoints = NO_TILES, {}

    def variants(self, encoders: list[Encoder], checked: Sequence[object]) -> list[Encoder]:
        concepts = record_of(GeckoFindings, checked)
        return deep_variants(concepts, encoders) if concepts else []

    def jobs(self, run: Run) -> "GeckoJobs | None":
        concepts = record_of(GeckoFindings, run.checked)
        return gecko_jobs(run, concepts, run.images["concepts"]) if concepts else None


@dataclass(frozen=True)
class GeckoFindings:
    """What the check of the tables found."""

    concept_encoder: str
    deep_encoder: str
    concepts: list[ConceptRow]
    needs_model: bool
    regions: list[Region]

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
