"""The benchmark's tables: the paper's, beside those of the verdict and of the saved models.

`docs/outputs.md` explains each column.
"""

import io
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import feather

from pyutils.predict.competitor import Role
from pyutils.predict.predictions import PatientPrediction
from pyutils.predict.saved import SavedTables
from pyutils.stats.estimate import Estimate
from pyutils.tables.parquet import Provenance
from pyutils.tables.results import write_with_tsv
from pyutils.verdict.scores import Measures, NullSummary, Significance, TwoClasses
from pyutils.verdict.tables import OfModel, Split, VerdictRow, VerdictTables

# Tables by their names, as Arrow has them, which is far quicker for passing rows on.
Arrow = dict[str, pa.Table]
# The genes' tests, which have the controls of the gates in their order, and the endings of their columns.
GENE_TESTS = {"plain": "", "technical": "_technical", "known": "_known", "adjusted": "_adjusted"}


@dataclass(frozen=True)
class Cell:
    target: str
    features: str
    pooling: str
    model: str
    split: Split


@dataclass(frozen=True, kw_only=True)
class Score:
    cell: Cell
    n: int
    measures: Measures | None = None
    test: Significance | None = None
    null: NullSummary | None = None
    reason: str | None = None
    role: Role
    rho_min: float | None = None
    rho_max: float | None = None
    kind: str | None = None
    two_classes: TwoClasses | None = None

    @property
    def target(self) -> str:
        return self.cell.target

    @property
    def features(self) -> str:
        return self.cell.features


@dataclass(frozen=True)
class Null:
    cell: Cell
    rho: np.ndarray

    @property
    def target(self) -> str:
        return self.cell.target


@dataclass(frozen=True, kw_only=True)
class CellPrediction:
    cell: Cell
    patient_id: str
    fold: int
    observed: float
    predicted: float
    class_: str | None
    event: bool | None
    probability: float | None
    call: str | None


@dataclass(frozen=True, kw_only=True)
class Comparison(OfModel):
    against: str
    n: int
    rho: float
    rho_against: float
    difference: Annotated[Estimate, "ci"]
    test: Significance
    gain: Estimate | None = None  # the difference in the measure that readers expect


@dataclass(frozen=True, kw_only=True)
class ClassScore(OfModel):
    class_: str | None
    n: int
    auc: Estimate
    p: float


@dataclass(frozen=True)
class BestEncoder:
    target: str
    features: str | None = None
    rho: float | None = None
    test: Significance | None = None
    tied_with: Sequence[str] | None = None
    reason: str | None = None


@dataclass(frozen=True)
class SitePrediction:
    features: str
    n: int
    sites: int
    accuracy: float
    balanced_accuracy: float
    largest_site: float


@dataclass(frozen=True)
class Decoders:
    cells: int
    n: int
    ridge: float
    graph: float
    difference: Annotated[Estimate, "ci"]
    ridge_wins: int


@dataclass(frozen=True)
class TileBudget(OfModel):
    tiles: int
    n: int
    rho: float
    rho_min: float
    rho_max: float
    pc1_agreement: float


@dataclass(frozen=True, kw_only=True)
class AppliedPrediction(PatientPrediction):
    in_training: bool


@dataclass(frozen=True, kw_only=True)
class AppliedScore(OfModel):
    n: int
    measures: Measures | None = None
    test: Significance | None = None
    reason: str | None = None
    statistic: float | None = None
    kind: str | None = None


@dataclass(frozen=True)
class GeneScore:
    gene: str
    features: str
    rho: float | None
    p: float | None
    q: float | None
    rho_technical: float | None
    p_technical: float | None
    q_technical: float | None
    rho_known: float | None
    p_known: float | None
    q_known: float | None
    rho_adjusted: float | None
    p_adjusted: float | None
    q_adjusted: float | None
    rho_unseen_sites: float | None
    symbol: str
    reason: str | None


@dataclass(frozen=True)
class GeneTest:
    features: str
    test: str
    given: str | None
    n: int
    permutations: int | None = None
    reason: str | None = None


@dataclass(frozen=True)
class GenePathway:
    pathway: str
    features: str
    test: str
    genes: int
    predictable: int
    expected: float
    median_rho: float
    p: float
    q: float = 1


@dataclass(frozen=True)
class AppliedGene:
    gene: str
    features: str
    n: int | None
    rho: float | None
    p: float | None
    q: float | None
    symbol: str
    reason: str | None


@dataclass
class BenchmarkTables(SavedTables, VerdictTables):
    scores: Sequence[Score] = ()
    nulls: Sequence[Null] = ()
    predictions: Annotated[pd.DataFrame, CellPrediction] = field(default_factory=pd.DataFrame)
    comparisons: Sequence[Comparison] = ()
    classes: Sequence[ClassScore] = ()
    best_encoders: Sequence[BestEncoder] = ()
    site_prediction: Sequence[SitePrediction] = ()
    decoders: Sequence[Decoders] = ()
    tile_budgets: Sequence[TileBudget] = ()
    genes: Annotated[pd.DataFrame, GeneScore] = field(default_factory=pd.DataFrame)
    gene_tests: Sequence[GeneTest] = ()
    gene_pathways: Sequence[GenePathway] = ()
    applied_predictions: Annotated[pd.DataFrame, AppliedPrediction] = field(default_factory=pd.DataFrame)
    applied_scores: Sequence[AppliedScore] = ()
    applied_genes: Annotated[pd.DataFrame, AppliedGene] = field(default_factory=pd.DataFrame)
    training_verdicts: Sequence[VerdictRow] = ()

    parquet_only = ("nulls", "adjusted_nulls", "models", "calibrations")

    def arrow(self, *, empty: Iterable[str] = ()) -> Arrow:
        """The tables that have rows, and those that are named even if they have none."""
        tables = {name: self.kinds()[name].table([]) for name in empty}
        return tables | {
            name: kind.table(rows) for name, kind in self.kinds().items() if len(rows := getattr(self, name))
        }


# Only --apply writes the first, and it never writes the second, so that its results are not taken for models.
OF_APPLYING = ("applied_predictions", "applied_scores", "applied_genes", "training_verdicts")
OF_TRAINING = (*SavedTables.kinds(), "genes", "gene_tests", "gene_pathways")


def packed(tables: BenchmarkTables) -> bytes:
    """As one zip of Arrow files."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, table in tables.arrow().items():
            with archive.open(name, "w") as file:
                feather.write_feather(table, file, compression="lz4")
    return buffer.getvalue()


def unpacked(parts: Iterable[bytes]) -> Arrow:
    """The rows of all of them together."""
    pieces = defaultdict(list)
    for content in parts:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            for name in archive.namelist():
                pieces[name].append(feather.read_table(pa.BufferReader(archive.read(name))))
    return {name: pa.concat_tables(tables) for name, tables in pieces.items()}


def write_tables(tables: Arrow, folder: Path, provenance: Provenance, *, tsv: bool = False) -> None:
    """One file for each, sorted by its leading text columns and any gate."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        kind, path = BenchmarkTables.kinds()[name], folder / f"{name}.parquet"
        keys = {column.name: table[column.name].fill_null("") for column in kind.schema if column.type == pa.string()}
        keys |= {"gate": table["gate"]} if "gate" in table.column_names else {}
        if order := [(key, "ascending") for key in keys][:6]:
            table = table.take(pc.sort_indices(pa.table(keys), order))
        if tsv and name not in BenchmarkTables.parquet_only:
            write_with_tsv(kind, path, table, provenance)
        else:
            kind.write(path, table, provenance)
