"""Every parameter, in the record of the step that uses it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from pyutils.atlas.settings import Columns
from pyutils.atlas.settings import Settings as AtlasSettings
from pyutils.benchmark.settings import BenchmarkOptions
from pyutils.cohort.options import SlideOptions, TableOptions, TargetOptions
from pyutils.encoders.settings import EncodingOptions
from pyutils.export.settings import MapOptions
from pyutils.fetching.settings import FetchOptions
from pyutils.gecko.settings import Choices, Methods
from pyutils.gecko.settings import Settings as GeckoSettings
from pyutils.slides.settings import TilingOptions
from pyutils.task.parameter import FILE, FILES, FOLDER, parameter
from pyutils.tissues.settings import TissueOptions

Group = TypeVar("Group")


@dataclass(frozen=True)
class Files:
    input: str | dict[str, str] | None = parameter(
        None,
        "Slides or their features: a folder, a quoted glob, a GDC manifest or a samplesheet. Or one table or h5ad "
        "with an embedding for each slide or patient. Give several encoders' features by name: --input.uni a.csv "
        "--input.conch b/.",
        path=FILES,
        named=True,
        common=True,
    )
    slide_dir: str | None = parameter(
        None, "Where the relative paths of a manifest or samplesheet start. By default its own folder.", path=FOLDER
    )
    expression: str | None = parameter(
        None,
        "An expression matrix, with patients as rows or as columns; or a folder or quoted glob of files "
        "from the GDC, Salmon, RSEM or kallisto; or the GDC's sample sheet.",
        path=FILES,
        common=True,
    )
    gene_map: str | None = parameter(
        None, "A table of gene_id and gene_name, for expression or spots that have only ids.", path=FILE
    )
    clinical: str | None = parameter(None, "Clinical table with one row for each patient.", path=FILE, common=True)
    programmes: str | None = parameter(
        None,
        "GMT file of the gene programmes to predict. Without it, four breast cancer programmes are used.",
        path=FILE,
        common=True,
    )
    mutations: str | None = parameter(
        None,
        "A MAF file or a folder of them, or a table of mutations by sample. Whether a gene is mutated becomes a "
        "target.",
        path=FILES,
        common=True,
    )
    predictions: str | None = parameter(
        None,
        "Another tool's held-out predictions, to audit in place of --input: a table by patient, or STAMP's, CLAM's or "
        "slideflow's; or a folder or quoted glob with one for each fold.",
        path=FILES,
        common=True,
    )
    covariates: str | None = parameter(
        None,
        "Your own controls by patient_id or slide_id, in columns that start with composition_, cells_, technical_ "
        "or clinical_.",
        path=FILE,
        common=True,
    )
    covariate_families: str | None = parameter(
        None, "A table of column and family, for covariates with other names. A column may hold *.", path=FILE
    )
    fold_file: str | None = parameter(
        None,
        "Your own folds: a table of fold, and patient_id or slide_id. GECKO also takes one split into train and test.",
        path=FILE,
    )
    gene_sets: str | None = parameter(
        None,
        "Pathways, for the atlas and for --genes: a GMT file, or the name of an Enrichr collection to download, "
        "such as MSigDB_Hallmark_2020.",
    )
    signatures: str | None = parameter(
        None, "A table of scores by patient, to correlate with the atlas's axes.", path=FILE
    )
    external_expression: str | None = parameter(
        None, "The expression matrix of another cohort that has no slides.", path=FILE
    )
    concepts: str | None = parameter(
        None,
        "A file of concepts, as texts, example tiles or tissue types; a folder of classed QuPath annotations; or one "
        "of the sets lung, her2, ebv, msi and ebv_msi.",
        common=True,
    )
    apply: str | None = parameter(
        None,
        "The results folder of a finished run, or its models/. Its models and atlases are applied to this cohort, "
        "with nothing fitted again.",
        path=FOLDER,
        common=True,
    )
    analyses: str | None = parameter(
        None,
        "Any of benchmark, tissues, atlas and gecko, separated by commas, or none for features alone. By default, all "
        "that the inputs allow.",
        pattern=r"^(none|((benchmark|tissues|atlas|gecko)(, ?|$))+)$",
        common=True,
    )
    outdir: str = parameter("results", "Where results are written.", path=FOLDER, common=True)
    publish_dir_mode: str = parameter(
        "copy",
        "How results get from the work folder to --outdir. link and symlink both make hard links where they can, "
        "and copies elsewhere.",
        choices=("copy", "link", "symlink"),
    )
    export_h5: bool = parameter(False, "Also write the features as .h5 files for TRIDENT and CLAM.")

    @property
    def named_inputs(self) -> dict[str, str]:
        """By encoder, if --input is several."""
        return self.input if isinstance(self.input, dict) else {}


@dataclass(frozen=True)
class Running:
    check_only: bool = parameter(
        False, "Check every table, model and slide, print the time, tiles and disk to expect, and stop.", common=True
    )
    download_only: bool = parameter(False, "Check every table, fetch the encoders' weights into --model_dir, and stop.")
    container: str | None = parameter(
        None,
        "The image or SIF file built from containers/, named with letters, digits and _ . / : @ + -.",
        pattern=r"^[A-Za-z0-9_./:@+-]+$",
    )
    max_cpus: int | None = parameter(None, "The most cores that one task may ask for.", between=(1, 4096), common=True)
    max_memory: str | None = parameter(
        None,
        "The most memory that one task may ask for, such as 64.GB.",
        pattern=r"^[1-9][0-9]*(\.[0-9]+)?[. ]?[MGT]B$",
        common=True,
    )
    max_time: str | None = parameter(
        None, "The most time that one task may ask for, such as 24.h.", pattern=r"^[1-9][0-9]*[. ]?[mhd]$"
    )
    queue: str | None = parameter(
        None,
        "The SLURM partition or AWS Batch queue, named with letters, digits and _ . , : / -.",
        pattern=r"^[A-Za-z0-9_.,:/-]+$",
    )
    gpu_queue: str | None = parameter(
        None, "The same for tasks that use a GPU. By default --queue.", pattern=r"^[A-Za-z0-9_.,:/-]+$"
    )
    gpu_type: str | None = parameter(
        None,
        "The kind of card as SLURM or Google Batch names it, such as a100. On Google Batch, nvidia-l4 by default.",
        pattern=r"^[A-Za-z0-9_.-]+$",
    )
    account: str | None = parameter(
        None, "The SLURM account to charge, named with letters, digits and _ . -.", pattern=r"^[A-Za-z0-9_.-]+$"
    )
    region: str | None = parameter(
        None, "The cloud region, such as eu-west-1 or europe-west4.", pattern=r"^[a-z0-9-]+$"
    )
    google_project: str | None = parameter(None, "The id of the Google Cloud project.", pattern=r"^[a-z0-9:.-]+$")
    simulate_patients: int | None = parameter(
        None,
        "Run on a simulated cohort of this size in place of --input, as the test and demo profiles do.",
        between=(10, 9999),
    )
    simulate_tiles: int = parameter(20, "About how many tiles each simulated slide has.", between=(1, 2000))
    help: bool = parameter(False, "Show the parameters that most runs need.", common=True)
    help_all: bool = parameter(False, "Show every parameter.", common=True)
    version: bool = parameter(False, "Show the version.")


def group(kind: type[Group], title: str) -> Group:
    """`title` is its heading in the help and the manual."""
    return field(default_factory=kind, metadata={"title": title})


@dataclass(frozen=True)
class Parameters:
    files: Files = group(Files, "Inputs and outputs")
    maps: MapOptions = group(MapOptions, "Inputs and outputs")
    tables: TableOptions = group(TableOptions, "Tables and targets")
    targets: TargetOptions = group(TargetOptions, "Tables and targets")
    slides: SlideOptions = group(SlideOptions, "Slides")
    fetching: FetchOptions = group(FetchOptions, "Slides")
    tiling: TilingOptions = group(TilingOptions, "Tiling")
    encoding: EncodingOptions = group(EncodingOptions, "Encoding")
    benchmark: BenchmarkOptions = group(BenchmarkOptions, "Benchmark")
    tissues: TissueOptions = group(TissueOptions, "Tissue types")
    atlas_columns: Columns = group(Columns, "Atlas")
    atlas: AtlasSettings = group(AtlasSettings, "Atlas")
    gecko_choices: Choices = group(Choices, "GECKO")
    gecko_methods: Methods = group(Methods, "GECKO")
    gecko: GeckoSettings = group(GeckoSettings, "GECKO")
    running: Running = group(Running, "Running")
    given: Sequence[str] = ()  # the names of those that the user set

    @property
    def seed(self) -> int:
        return self.benchmark.seed

    @property
    def simulated(self) -> bool:
        return bool(self.running.simulate_patients)

    @property
    def has_target(self) -> bool:
        return bool(self.files.expression or self.tables.targets or self.files.mutations or self.files.predictions)

    def asks_for(self, analysis: str) -> bool:
        return analysis in (self.files.analyses or "").replace(",", " ").split()
