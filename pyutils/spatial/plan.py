"""Which slides are compared with their spots, and by which models."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pyutils.run.analysis import Analysis, CohortPlan, Run
from pyutils.run.parameters import Parameters
from pyutils.run.saved import Saved
from pyutils.spatial.settings import Settings
from pyutils.task.batch import Entry

UNUSED = "The samplesheet's spots are not used, because the benchmark neither runs nor has saved models."
NO_SPOTS = "the samplesheet has no spots"


class Spatial(Analysis):
    """It uses the benchmark's models, and so runs when that does."""

    name = "spatial"

    def lacking(self, options: Parameters) -> str | None:
        return None if options.has_target else "it needs the benchmark's models"

    def is_chosen(self, options: Parameters) -> bool:
        return not options.files.analyses or options.asks_for("benchmark")

    def has_saved(self, saved: Saved) -> bool:
        return False

    def why_not_applied(self, saved: Saved) -> str | None:
        return None if saved.models else "the run that --apply names has no models"

    def review(self, cohort: CohortPlan, checked: Sequence[object]) -> None:
        if not cohort.spots:
            cohort.skipped[self.name] = NO_SPOTS
        elif cohort.skipped[self.name]:
            cohort.warnings.append(UNUSED)

    def jobs(self, run: Run) -> "SpatialJobs":
        return spatial_jobs(run, run.spots)


@dataclass(frozen=True)
class Comparison:
    batch: str
    encoder: str
    spots: list[Entry]
    slides: list[Entry]  # those whose pixels are at hand


@dataclass(frozen=True)
class SpatialJobs:
    settings: Settings
    comparisons: list[Comparison]
    tasks: int
    gene_map: str | None


def spatial_jobs(run: Run, spots: Mapping[str, Entry]) -> SpatialJobs:
    comparisons = [
        Comparison(
            batch.name,
            encoder.name,
            listed,
            [] if encoder.imported else [s for s in batch.slides if s.slide_id in spots],
        )
        for batch in run.batches
        if (listed := [spots[slide] for slide in batch.slide_ids if slide in spots])
        for encoder in run.representations
        if encoder.has_own_tiles
    ]
    options, benchmark = run.options, run.options.benchmark
    settings = Settings(
        benchmark.spots_hold_out, options.targets.min_gene_share, benchmark.pca_components, options.tables.encoding
    )
    return SpatialJobs(settings, comparisons, len(comparisons), options.files.gene_map)
