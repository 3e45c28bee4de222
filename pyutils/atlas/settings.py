"""What the user chooses about an atlas."""

from collections.abc import Sequence
from dataclasses import dataclass

from pyutils.task.parameter import parameter

ALPHA = 0.05
FEWEST_CHARTS = 4
ORDERINGS = ("pca_norm", "pc1", "pc2", "diffusion", "graph", "random")


@dataclass(frozen=True)
class Settings:
    charts: int | None = parameter(
        None,
        "How many charts to start from. By default one for 25 patients, from 4 to 50.",
        between=(2, 99),
        name="atlas_charts",
    )
    min_chart: int = parameter(
        15,
        "A chart with fewer patients is dissolved. An atlas needs four times as many.",
        between=(3, 10_000),
        name="atlas_min_chart",
    )
    overlap: float = parameter(
        0.2, "How far charts overlap, for their metrics alone.", between=(0, 2), name="atlas_overlap"
    )
    overlap_rule: str = parameter(
        "nearest",
        "The overlap adds that share of patients, or that share of the chart's radius.",
        choices=("nearest", "radius"),
        name="atlas_overlap_rule",
    )
    neighbours: int | None = parameter(
        None,
        "Each chart is joined to this many others. By default a third of the charts, from 2 to 8.",
        between=(1, 98),
        name="atlas_neighbours",
    )
    ordering: str = parameter(
        "pca_norm",
        "The ordering that paths follow and genes are tested against.",
        choices=ORDERINGS,
        name="atlas_ordering",
    )
    genes: int = parameter(
        5000, "How many of the most variable genes are tested.", between=(1, 100_000), name="atlas_genes"
    )
    drivers: str = parameter("breast", "Genes whose ranks are reported: breast, lung, or a comma-separated list.")
    permutations: int = parameter(
        1000,
        "Permutations for the atlas's FDR and GSEA. By default 1000, or --permutations if that is fewer.",
        derived=True,
        between=(1, 100_000),
        name="atlas_permutations",
    )
    bootstraps: int = parameter(
        1000, "Resamples for the intervals of gene effects and of the C-index.", between=(20, 100_000)
    )
    seed: int = 0
    threads: int = 1
    site_adjusted: bool = parameter(
        True,
        "Build the atlas on embeddings from which each hospital's mean is taken out, so that charts follow "
        "morphology and not the hospital.",
        name="atlas_site_adjusted",
    )


@dataclass(frozen=True)
class Columns:
    """The clinical columns that the atlas is tested against."""

    adjust_for: Sequence[str] = parameter(
        (),
        "Comma-separated confounders of the associations: site, depth, a family of covariates, or columns. By "
        "default site, scanner resolution and sequencing depth.",
    )
    survival: Sequence[str] = parameter(
        (),
        "Comma-separated time:event pairs of clinical columns. By default overall and disease-free survival as "
        "cBioPortal, Xena or the GDC name them.",
        pattern=r"^[^:,]+:[^:,]+(,[^:,]+:[^:,]+)*$",
    )
    subtype: Sequence[str] = parameter(
        (), "The clinical column of subtypes. By default SUBTYPE or PAM50.", pattern=r"^[^,]+$"
    )
    # These two are shared with the benchmark's targets.
    censoring: Sequence[str] = ()
    survival_covariates: Sequence[str] = ()


class Skipped(Exception):
    """A part of the analysis cannot be done with these inputs. The message is the reason."""
