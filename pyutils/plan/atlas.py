"""When the atlas runs, what it reads, and for which encoders."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from pyutils.atlas.settings import Settings
from pyutils.plan.analysis import Analysis, Run
from pyutils.plan.names import refused
from pyutils.plan.parameters import Parameters
from pyutils.plan.saved import FinishedRun, Saved


class Atlas(Analysis):
    name, needs_controls = "atlas", True

    def lacking(self, options: Parameters) -> str | None:
        return None if options.files.input else "it needs --input"

    def conflicts(self, options: Parameters) -> Iterator[str]:
        if not options.simulated and not options.files.clinical:
            columns = ("survival", "censoring", "survival_covariates", "subtype")
            yield from refused(options, columns, "it names columns of --clinical. Give that table.")
        if not options.simulated and not options.files.expression:
            why = "it is of no use without --expression. Give that table."
            yield from refused(options, ["gene_sets", "external_expression"], why)

    def tables(self, options: Parameters, saved: Saved, *, project: str, simulated: str) -> dict[str, str | None]:
        return {
            "signatures": options.files.signatures,
            "external_expression": options.files.external_expression,
            "gene_sets": options.files.gene_sets or (simulated and f"{simulated}/pathways.gmt"),
        }

    def take_saved(self, finished: FinishedRun, saved: Saved) -> None:
        for encoder in finished.weights:
            if files := finished.find(f"atlas/{encoder}/atlas.parquet", f"atlas/{encoder}/gene_summary.parquet"):
                saved.atlases[encoder] = files

    def has_saved(self, saved: Saved) -> bool:
        return bool(saved.atlases)


@dataclass(frozen=True)
class AtlasJobs:
    settings: Settings
    atlases: dict[str, list[str]]  # by encoder, the files of any saved one
    with_prototypes: list[str]  # imported features have no encoder here, and so no pictures
    tasks: int


def atlas_jobs(run: Run) -> AtlasJobs:
    saved, applying = run.saved.atlases, run.options.files.apply
    encoders = [each for each in run.representations if not each.variant_of and (each.name in saved or not applying)]
    pictured = [encoder.name for encoder in encoders if not encoder.imported]
    return AtlasJobs(
        replace(run.options.atlas, seed=run.options.seed),
        {encoder.name: saved.get(encoder.name, []) for encoder in encoders},
        pictured,
        tasks=len(encoders) + len(pictured) * len(run.batches),
    )
