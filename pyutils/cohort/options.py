"""What the user chooses about the slides, the tables and the targets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from pyutils.tables.names import Naming
from pyutils.task.parameter import parameter


@dataclass(frozen=True)
class SlideOptions(Naming):
    mpp: float | None = parameter(
        None,
        "Microns per pixel of every slide that has none in a samplesheet. It overrides the files' own.",
        between=(0.02, 20),
        common=True,
    )
    sections: str = parameter(
        "auto",
        "Which TCGA slides are used. auto takes the diagnostic ones if there are any.",
        choices=("auto", "diagnostic", "frozen", "both"),
    )
    normal_slides: bool = parameter(
        False, "Keep slides whose TCGA barcode or samplesheet says that they are not tumour."
    )
    sites: Mapping[str, str] = field(default_factory=dict)  # by patient; only the Python API gives them this way


@dataclass(frozen=True)
class TableOptions:
    targets: Sequence[str] = parameter(
        (),
        "Comma-separated columns of the clinical table to predict: numbers, classes, or survival as time:event.",
        common=True,
    )
    subgroup: Sequence[str] = parameter(
        (),
        "Study only the patients who meet these comma-separated conditions on clinical columns, such as "
        "ER_STATUS=Positive,grade=2|3.",
        pattern=r"^[^=,]+=[^,]+(,[^=,]+=[^,]+)*$",
    )
    expression_scale: str = parameter(
        "auto",
        "What the expression values are. Linear values are taken to a log scale.",
        choices=("auto", "log", "tpm", "counts", "log_counts"),
    )
    repeated_samples: str = parameter(
        "auto",
        "What to do when a patient has several tumour samples of RNA. auto takes their mean if their ids differ, "
        "as TCGA's do, and stops otherwise.",
        choices=("auto", "mean", "first", "stop"),
    )
    encoding: str = parameter(
        "utf-8",
        "How to read the tables that are not Unicode: windows-1252 for Excel's plain CSV in western languages, "
        "windows-1251 for Cyrillic, or another name such as shift_jis.",
        pattern=r"^[A-Za-z0-9_-]+$",
    )
    allow_shared_patients: bool = parameter(
        False, "Let GECKO use a --fold_file that has patients on both sides, to repeat a published result."
    )


@dataclass(frozen=True)
class TargetOptions:
    known: Sequence[str] = parameter(
        (),
        "What the slides must add to: comma-separated clinical columns, covariates or mutated genes, or none. By "
        "default every clinical_ covariate, and the cancer type, grade, stage and histological type.",
        common=True,
    )
    predicted_by: Sequence[str] = parameter(
        (),
        "Which column of --predictions predicts which target, such as MSI=probability or time:event=risk, separated "
        "by commas. For several classes, * stands for the class: subtype=prob_*.",
        pattern=r"^[^,]+=[^=,]+(,[^,]+=[^=,]+)*$",
    )
    rename: Sequence[str] = parameter(
        (),
        "New names for columns of --clinical, such as er_ihc=ER_STATUS, separated by commas. It lets a second cohort "
        "go by the names that the models of --apply know.",
        pattern=r"^[^=,]+=[^=,]+(,[^=,]+=[^=,]+)*$",
    )
    genes: Sequence[str] = parameter((), "Genes to predict one by one: all, or names separated by commas.", common=True)
    min_gene_share: float = parameter(
        0.5, "The share of a programme's genes that must be measured. Lower it for a gene panel.", between=(0, 1)
    )
    mutated_genes: Sequence[str] = parameter(
        (), "Comma-separated genes of --mutations to predict. By default the 20 that are mutated most often."
    )
    censoring: Sequence[str] = parameter(
        (), "Comma-separated event columns of --survival or --targets in which 1 means censored and 0 an event."
    )
    survival_covariates: Sequence[str] = parameter(
        (),
        "Comma-separated clinical columns for the Cox models of the atlas and the benchmark. By default age and ER "
        "status.",
    )
    only_with_targets: bool = parameter(False, "Leave out, before any work, the slides of patients who have no target.")


@dataclass(frozen=True)
class CohortJob:
    needs_target: bool  # whether a patient who has none is left out
    folds: int
    seed: int


@dataclass(frozen=True)
class StatusJob:
    max_failed: float
    folder: str  # in the results
