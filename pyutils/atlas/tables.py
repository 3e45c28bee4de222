"""The atlas's tables. `docs/outputs.md` explains each column."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, TypedDict

import numpy as np
import pandas as pd

from pyutils.stats.estimate import Estimate
from pyutils.tables.parquet import Table
from pyutils.tables.results import Exclusion
from pyutils.tables.table_set import Tables

AXES = ("pc1", "pc2", "pc3", "ordering")


@dataclass(frozen=True)
class PlacedPatient:
    patient_id: str
    chart: str
    in_atlas: bool
    distance: float
    unusual: bool
    pc1: float
    pc2: float
    pc3: float
    ordering: float
    ordering_pca_norm: float
    ordering_pc1: float
    ordering_pc2: float
    ordering_diffusion: float
    ordering_graph: float
    ordering_random: float
    site: str | None
    subtype: str | None


@dataclass(frozen=True)
class Chart:
    chart: str
    n: int
    n_overlap: int
    pc1: float
    pc2: float
    pc3: float
    ordering: float
    curvature: float
    gaussian_95: float
    hotspot: bool
    piece: int
    site: str | None
    site_share: float | None
    subtype: str | None
    subtype_share: float | None
    site_patients: int | None
    subtype_patients: int | None


@dataclass(frozen=True)
class Edge:
    edge: str
    first: str
    second: str
    length: float


@dataclass(frozen=True)
class ChartPath:
    path: str
    start: str
    end: str
    charts: list[str]
    length: float | None
    rho: float | None = None
    p: float | None = None
    monotonic: bool | None = None
    reason: str | None = None


@dataclass(frozen=True)
class _PlainGeneTest:
    gene: str
    test: str
    statistic: float
    p: float
    q: float
    contrast: str
    n: int
    effect: float | None
    symbol: str
    q_bh: float
    q_permutation: float | None


@dataclass(frozen=True)
class GeneTest(_PlainGeneTest):
    effect_site: float | None
    p_site: float | None
    q_site: float | None
    effect_adjusted: float | None
    p_adjusted: float
    q_adjusted: float


@dataclass(frozen=True)
class StrongestContrast(_PlainGeneTest):
    ci_low: float | None
    ci_high: float | None
    q_site: float | None
    contrast_adjusted: str
    effect_adjusted: float | None
    p_adjusted: float
    q_adjusted: float
    discovered: bool


@dataclass(frozen=True)
class GeneCount:
    test: str
    tests: int
    genes: int
    genes_shuffled: int
    genes_site: int | None
    kept_bh: int | None
    kept_permutation: int | None
    agreement: float | None
    discovered: int
    discovered_shuffled: int
    genes_shuffled_within: int | None


@dataclass(frozen=True)
class TrendPoint:
    path: str
    gene: str
    step: int
    chart: str
    mean: float
    error: float


@dataclass(frozen=True)
class Driver:
    driver: str
    gene: str | None = None
    rank: float | None = None
    percentile: float | None = None
    q: float | None = None
    reason: str | None = None
    q_adjusted: float | None = None
    discovered: bool | None = None


@dataclass(frozen=True)
class DriverRanking:
    ranking: str
    drivers: int
    median_percentile: float
    auc: float
    p: float
    recovered: int | None = None
    random_panels: float | None = None


@dataclass(frozen=True)
class PathwayTest:
    pathway: str
    test: str
    statistic: float
    p: float
    q: float
    contrast: str
    n: int
    effect: float
    genes: int
    effect_site: float | None
    p_site: float | None
    q_site: float | None
    effect_adjusted: float
    p_adjusted: float
    q_adjusted: float


@dataclass(frozen=True)
class Enrichment:
    pathway: str
    method: Literal["gsea", "over_representation"]
    contrast: str
    direction: Literal["up", "down"]
    genes: int
    hits: int | None
    statistic: float
    p: float
    q: float
    q_patients: float


@dataclass(frozen=True)
class Association:
    family: str
    feature: str
    axis: str
    n: int
    rho: float | None = None
    p: float | None = None
    q: float | None = None
    p_random: float | None = None
    n_adjusted: int | None = None
    rho_adjusted: float | None = None
    p_adjusted: float | None = None
    q_adjusted: float | None = None
    change: Literal["kept", "lost", "new"] | None = None
    reason: str | None = None


@dataclass(frozen=True)
class Confounding:
    family: str
    given: str
    tests: int
    kept: int
    lost: int
    new: int
    shrinkage: float | None


@dataclass(frozen=True)
class SurvivalTest:
    endpoint: str
    model: str
    term: str
    n: int
    events: int
    hazard_ratio: Annotated[Estimate | None, "ci"] = None
    p: float | None = None
    p_proportional: float | None = None
    c_index: Annotated[Estimate | None, "c"] = None
    statistic: float | None = None
    warning: str | None = None
    reason: str | None = None


@dataclass(frozen=True)
class TertileStep:
    endpoint: str
    tertile: int
    time: float
    survival: float
    at_risk: int


@dataclass(frozen=True)
class TertileAtRisk:
    endpoint: str
    tertile: int
    time: float
    at_risk: int


@dataclass(frozen=True)
class Replication:
    cohort: str
    test: str | None = None
    measure: str | None = None
    n: int | None = None
    genes: int | None = None
    value: float | None = None
    chance: float | None = None
    chance_95: float | None = None
    reason: str | None = None


@dataclass(frozen=True)
class Note:
    what: str
    status: Literal["note", "skipped"]
    reason: str


@dataclass
class AtlasTables(Tables):
    prefix = "atlas_"
    parquet_only = ("genes",)

    patients: Annotated[pd.DataFrame, PlacedPatient] = field(default_factory=pd.DataFrame)
    charts: list[Chart] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)
    paths: list[ChartPath] = field(default_factory=list)
    genes: Annotated[pd.DataFrame, GeneTest] = field(default_factory=pd.DataFrame)
    gene_summary: Annotated[pd.DataFrame, StrongestContrast] = field(default_factory=pd.DataFrame)
    discovery: list[GeneCount] = field(default_factory=list)
    trends: list[TrendPoint] = field(default_factory=list)
    drivers: list[Driver] = field(default_factory=list)
    driver_ranks: list[DriverRanking] = field(default_factory=list)
    pathways: Annotated[pd.DataFrame, PathwayTest] = field(default_factory=pd.DataFrame)
    enrichment: Annotated[pd.DataFrame, Enrichment] = field(default_factory=pd.DataFrame)
    associations: list[Association] = field(default_factory=list)
    confounding: list[Confounding] = field(default_factory=list)
    survival: list[SurvivalTest] = field(default_factory=list)
    kaplan_meier: list[TertileStep] = field(default_factory=list)
    at_risk: list[TertileAtRisk] = field(default_factory=list)
    replication: list[Replication] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    exclusions: list[Exclusion] = field(default_factory=list)


@dataclass(frozen=True)
class StoredArray:
    name: str
    type: str
    shape: list[int]
    values: np.ndarray


@dataclass(frozen=True)
class Prototype:
    chart: str
    rank: int
    patient_id: str
    slide_id: str | None = None
    x: int | None = None
    y: int | None = None
    picture: str | None = None
    rollout: list[float] | None = None
    reason: str | None = None


class AtlasStamp(TypedDict, total=False):
    """Of `ATLAS` and `AtlasTables`. Only the second may have the last two."""

    features: str
    recipe: Any  # as the feature files have it
    simulated: bool
    settings: Any  # the fields of `Settings`, but for `threads`
    projected: bool
    given_depth: bool


ATLAS = Table("atlas", StoredArray)
PROTOTYPES = Table("atlas_prototypes", Prototype)
