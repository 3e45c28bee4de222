"""When the atlas runs, what it reads, and for which encoders."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from pyutils.atlas.settings import FEWEST_CHARTS, Columns, Settings
from pyutils.run.analysis import Analysis, Run
from pyutils.run.checking import Checking
from pyutils.run.names import refused
from pyutils.run.parameters import Parameters
from pyutils.run.saved import FinishedRun, Saved
from pyutils.task.records import record_of


@dataclass(frozen=True)
class AtlasCheck:
    columns: Columns
    min_chart: int  # 0 unless the atlas was asked for by name. Only then is a small cohort a problem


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

    def completed(self, options: Parameters) -> Parameters:
        if "atlas_permutations" in options.given:
            return options
        permutations = min(options.atlas.permutations, options.benchmark.permutations)
        return replace(options, atlas=replace(options.atlas, permutations=permutations))

    def check_settings(self, options: Parameters, tables: Mapping[str, str]) -> AtlasCheck:
        targets = options.targets
        columns = replace(
            options.atlas_columns, censoring=targets.censoring, survival_covariates=targets.survival_covariates
        )
        return AtlasCheck(columns, options.atlas.min_chart if options.asks_for(self.name) else 0)

    def check(self, checking: Checking) -> None:
        # Not at the top, because it brings scipy.
        from pyutils.atlas.inputs import read_atlas_inputs, store_atlas_inputs

        inputs, settings = checking.inputs, record_of(AtlasCheck, checking.settings)
        if not (settings and inputs.sites):
            return
        tables = read_atlas_inputs(checking.files, inputs, settings.columns)
        if len(inputs.sites) < FEWEST_CHARTS * settings.min_chart:
            inputs.problems.append(
                f"--analyses atlas: --input has {len(inputs.sites)} patients, and an atlas needs {FEWEST_CHARTS} "
                f"charts of {settings.min_chart}. Add patients, lower --atlas_min_chart, or leave this analysis out."
            )
        if not inputs.problems:
            store_atlas_inputs(tables, checking.folder)

    def jobs(self, run: Run) -> "AtlasJobs":
        return atlas_jobs(run)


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
        tasks=2 * len(encoders) + len(pictured) * len(run.batches),
    )
