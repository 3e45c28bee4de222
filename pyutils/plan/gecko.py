"""When GECKO runs, what it reads, and which methods are fitted on which splits."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from pyutils.encoders.recipe import Encoder
from pyutils.gecko.settings import (
    ABMIL,
    ANCHORED,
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
from pyutils.tables.concepts import ConceptRow

METHODS = ("gecko", ANCHORED, "gecko_genes", "intra", "tangle", "panther", "dual_abmil", *SUPERVISED)
# The methods that are also trained on all patients, and for the benchmark. The leading one is trained on all too.
KEPT = ("gecko", "gecko_genes")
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
            return {"checkpoint": saved.checkpoints["gecko"]}
        if (concepts := options.files.concepts) in SHIPPED:
            return {"concepts": f"{project}/assets/concepts/{concepts}.tsv"}
        return {"concepts": concepts or f"{simulated}/concepts.csv"}

    def take_saved(self, finished: FinishedRun, saved: Saved) -> None:
        """A checkpoint that the last run there did not train would be an earlier run's."""
        kept = _kept(finished.parameters)
        found = {method: file for method in kept for file in finished.find(f"gecko/checkpoints/{method}.safetensors")}
        saved.checkpoints = found if "gecko" in found else {}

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

    @property
    def images(self) -> dict[str, ConceptRow]:
        return {row.image: row for row in self.concepts if row.image}


@dataclass(frozen=True)
class GeckoJobs:
    concept_encoder: str
    deep_encoder: str
    concepts: list[ConceptRow]  # to encode, if any is a text or an image
    images: list[str]
    bags: dict[str, BagJob]  # by batch
    splitting: SplitJob
    others: list[str]  # the encoders whose means are evaluated too
    tasks: int


def methods(options: Parameters) -> list[str]:
    named = list(options.gecko_methods.named) or [method for method in METHODS if method != "dual_abmil"]
    genes = options.files.expression or options.simulated
    usable = [method for method in (METHODS if named == ["all"] else named) if genes or method not in WITH_GENES]
    ablations = [KEEP_ABLATION + keep for keep in options.gecko_methods.keep_ablation]
    return list(dict.fromkeys(["gecko", options.gecko.lead, ABMIL, *usable, *ablations]))


def _kept(options: Parameters) -> list[str]:
    return [method for method in methods(options) if method in (*KEPT, options.gecko.lead)]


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
    by_scheme = {"applied": [*saved, UNTRAINED]} if saved else _by_scheme(run)
    lead = (ANCHORED if ANCHORED in saved else "gecko") if saved else options.gecko.lead
    folds, by = options.benchmark.folds, "cohort" if options.files.fold_file else options.gecko_choices.gecko_folds
    return GeckoJobs(
        concept,
        deep,
        findings.concepts if findings.needs_model else [],
        images,
        {batch.name: _bags(batch, findings.concepts, run) for batch in run.batches},
        SplitJob([concept, deep], folds, by, by_scheme, replace(options.gecko, seed=options.seed, lead=lead), saved),
        [own.name for own in run.representations if not own.variant_of and own.name != deep],
        # Training is counted as one task. It takes more for a large cohort, as `gecko/packing.py` decides.
        tasks=3 + findings.needs_model + 3 * len(run.batches) + 2 * len(by_scheme.get("benchmark", ())),
    )


def _by_scheme(run: Run) -> dict[str, list[str]]:
    chosen = methods(run.options)
    return {
        "all": [*_kept(run.options), UNTRAINED],
        "evaluation": [*chosen, UNTRAINED] if run.options.gecko_choices.label else [],
        "benchmark": [method for method in chosen if method in KEPT and "benchmark" in run.analyses],
    }


def _bags(batch: Batch, concepts: list[ConceptRow], run: Run) -> BagJob:
    """A saved model is not trained, and needs bags only for their recipe."""
    slides, limits = set(batch.slide_ids), run.bag_limits
    examples = {at: row for at, row in enumerate(concepts) if row.slide_id in slides and row.concept}
    return replace(limits, examples=examples, tiles=1 if run.saved.checkpoints else limits.tiles)
