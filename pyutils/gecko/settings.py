"""What the user chooses about GECKO, and what its tasks are told."""

from collections.abc import Sequence
from dataclasses import dataclass

from pyutils.task.parameter import parameter

UNTRAINED, PANTHER = BASELINES = ("untrained", "panther")
ANCHORED = "anchored"
WITHOUT_NETWORK = (*BASELINES, ANCHORED)
ABMIL, CONCEPPATH = SUPERVISED = ("abmil", "conceppath")
WITH_GENES = ("gecko_genes", "tangle")
WITHOUT_CONCEPTS = ("intra", "tangle")
# The plain average of the tiles, and in the place of a method the one that each training fold chose.
MEAN, LEAD = "mean", "lead"
# The two averages of tiles by which attention is tested.
OWN, SHUFFLED = "own", "shuffled"
# Their embeddings enter the benchmark.
FOR_BENCHMARK = ("gecko", "gecko_genes")
KEEP_ABLATION = "gecko_keep_"
# The sets of concepts in assets/concepts/.
SHIPPED = ("lung", "her2", "ebv", "msi", "ebv_msi")


@dataclass(frozen=True)
class Choices:
    """What is checked against the user's tables."""

    label: str | None = parameter(
        None,
        "The clinical column whose classes GECKO is evaluated on. Without it, GECKO only gives scores and "
        "explanations.",
        common=True,
    )
    concept_encoder: str | None = parameter(
        None, "The encoder whose features meet the concepts. By default the only one that can."
    )
    gecko_encoder: str | None = parameter(None, "The encoder of the deep features. By default the concept encoder.")
    gecko_folds: str = parameter(
        "patient",
        "Whether GECKO uses the benchmark's folds of patients, or those of whole sites.",
        choices=("patient", "site"),
    )


@dataclass(frozen=True)
class Methods:
    named: Sequence[str] = parameter(
        (),
        "all, none, or any of gecko, anchored, gecko_genes, dual_abmil, intra, tangle, panther, abmil and conceppath. "
        "By default all but dual_abmil. The mean and the other untrained baselines always run.",
        pattern=r"^(all|none|((gecko|anchored|gecko_genes|dual_abmil|intra|tangle|panther|abmil|conceppath)(, ?|$))+)$",
        name="gecko_methods",
    )
    keep_ablation: Sequence[str] = parameter(
        (),
        "Also train with these shares of negatives kept, such as 0.5,1.",
        pattern=r"^((0\.[0-9]{1,3}|1(\.0)?)(, ?|$))+$",
        name="gecko_keep_ablation",
    )
    bag_tiles: int = parameter(
        4096,
        "The most tiles of a slide that are kept for training. Scores and attention use all.",
        between=(2, 100_000_000),
    )
    bags_gb: float = parameter(
        16, "The most gigabytes of such tiles in all. A training task needs this much disk.", between=(0.001, 100_000)
    )


@dataclass(frozen=True)
class Settings:
    """A checkpoint records these."""

    epochs: int = parameter(50, "Epochs of pretraining. The last is kept.", between=(1, 10_000), name="gecko_epochs")
    batch: int = parameter(64, "The most slides in a batch.", between=(2, 4096), name="gecko_batch")
    bag: int = parameter(2048, "The most tiles of a slide in one training step.", between=(2, 65_536), name="gecko_bag")
    width: int = parameter(512, "The width of the hidden layers.", between=(2, 4096), name="gecko_width")
    top_k: int = parameter(10, "How many tiles the concept branch selects.", between=(1, 200), name="gecko_top_k")
    keep: float = parameter(0.7, "The share of negatives that the loss keeps.", between=(0, 1), name="gecko_keep")
    rate: float = parameter(0.0001, "The peak learning rate.", between=(1e-07, 1), name="gecko_rate")
    genes: int = parameter(
        4848,
        "How many of the training patients' most variable genes are used.",
        between=(1, 100_000),
        name="gecko_genes",
    )
    gene_width: int | None = parameter(
        None,
        "The width of the gene encoder. By default the number of genes.",
        between=(2, 10_000),
        name="gecko_gene_width",
    )
    quantile: float = parameter(
        0,
        "Scale each concept between this quantile and its mirror, in place of its lowest and highest value.",
        between=(0, 0.25),
        name="gecko_quantile",
    )
    mask_patients: bool = parameter(
        True, "Never use two slides of one patient as each other's negatives.", name="gecko_mask_patients"
    )
    probe: str = parameter(
        "ridge",
        "How labels are learned from embeddings: by the benchmark's standardised and tuned ridge, or by the paper's "
        "plain logistic regression.",
        choices=("ridge", "paper"),
        name="gecko_probe",
    )
    standardise: bool = parameter(
        False, "Standardise embeddings before the paper's probe too.", name="gecko_standardise"
    )
    seed: int = 0
    spread: int = 20  # anchored attention rests on at least so many tiles, or on half of a small slide's
    lead: str = parameter(
        "auto",
        "The method that the report leads with, and whose attention it shows. With auto, the labels decide both.",
        choices=("auto", "anchored", "gecko"),
        name="gecko_lead",
    )


@dataclass(frozen=True)
class Choice:
    """The method that leads, and the one whose maps are shown. `mapped` is `untrained` for the concepts' own."""

    lead: str
    embedding: str  # of the lead
    mapped: str
    passed: bool | None  # whether its attention passed the test, or None if there was none


@dataclass(frozen=True)
class SplitJob:
    encoders: list[str]  # the concept encoder, then the deep one
    folds: int
    by: str  # what the folds keep whole: `patient`, `site`, or the `cohort`'s own folds
    methods: dict[str, list[str]]  # by the scheme of the splits that they are fitted on
    settings: Settings
    saved: Sequence[str] = ()  # the methods that --apply has a checkpoint of. The first one's gives the concepts


@dataclass(frozen=True)
class Fit:
    method: str
    split: str
    source: str  # the file name of the concepts, or of a checkpoint


@dataclass(frozen=True)
class TrainingJob:
    fits: list[Fit]
    settings: Settings
