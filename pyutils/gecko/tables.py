"""GECKO's tables. `docs/outputs.md` explains each column."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import pyarrow as pa

from pyutils.gecko.settings import Choice
from pyutils.stats.estimate import Estimate
from pyutils.tables.results import Exclusion
from pyutils.tables.table_set import Tables


@dataclass(frozen=True)
class Cell:
    """One way to predict the label."""

    method: str
    embedding: str
    shots: int | None  # labels of each class, or None for all


@dataclass(frozen=True, kw_only=True)
class FoldMetric(Cell):
    fold: int
    auc: Annotated[Estimate | None, "ci"] = None
    auc_sd: float | None = None  # over the draws of labels
    n: int
    fewest_labels: int | None
    examples: int
    auc_micro: float | None = None
    auc_micro_constant: float | None = None
    reason: str | None = None


@dataclass(frozen=True, kw_only=True)
class Summary(Cell):
    auc: Annotated[Estimate, "ci"]
    auc_sd: float | None  # over the folds
    folds: int
    fewest_labels: int | None
    examples: int
    against: str | None = None  # the better untrained prior
    gain: Estimate | None = None


@dataclass(frozen=True)
class Contrast(Cell):
    against: str
    gain: Estimate


@dataclass(frozen=True)
class ClassAuc(Cell):
    class_: str
    auc: float


@dataclass(frozen=True)
class Prediction(Cell):
    fold: int
    repeat: int
    fewest_labels: int | None
    patient_id: str
    label: str
    scores: np.ndarray


@dataclass(frozen=True)
class ConceptAccuracy:
    method: str
    fold: int
    measure: str
    top: int
    accuracy: float
    chance: float


@dataclass(frozen=True)
class Concept:
    concept: str
    class_: str
    text: str | None
    examples: int


@dataclass(frozen=True)
class TestedSlide:
    patient_id: str
    slide_id: str
    fold: int
    label: str | None


@dataclass(frozen=True)
class ClassScore:
    method: str
    patient_id: str
    class_: str
    score: float


@dataclass(frozen=True)
class Candidate:
    """A method's gain in AUC over the mean, inside one training fold."""

    fold: int
    method: str
    embedding: str
    n: int
    auc: float
    gain: float
    gain_low: float
    chosen: bool = False


@dataclass(frozen=True)
class AttentionTest:
    method: str
    n: int
    passed: bool
    p: float
    p_holm: float
    auc: float
    auc_shuffled: float
    auc_mean: float
    error: float
    error_shuffled: float
    error_mean: float


@dataclass(frozen=True, kw_only=True)
class Epoch:
    method: str
    split: str
    epoch: int
    slides: int
    loss: float
    retrieval: float
    on_top_k: float | None = None
    peak_attention: float
    smooth_rank: float | None = None  # after the last epoch


@dataclass(frozen=True)
class Note:
    what: str
    status: Literal["warning", "skipped", "note"]
    reason: str


@dataclass
class GeckoTables(Tables):
    prefix = "gecko_"
    parquet_only = ("predictions",)

    metrics: list[FoldMetric] = field(default_factory=list)
    summary: list[Summary] = field(default_factory=list)
    contrasts: list[Contrast] = field(default_factory=list)
    class_auc: list[ClassAuc] = field(default_factory=list)
    predictions: list[Prediction] = field(default_factory=list)
    concept_accuracy: list[ConceptAccuracy] = field(default_factory=list)
    concepts: list[Concept] = field(default_factory=list)
    folds: list[TestedSlide] = field(default_factory=list)
    scores: list[ClassScore] = field(default_factory=list)
    leads: list[Candidate] = field(default_factory=list)
    attention_tests: list[AttentionTest] = field(default_factory=list)
    training: list[Epoch] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    exclusions: list[Exclusion] = field(default_factory=list)


@dataclass(frozen=True)
class Attention:
    slide_id: str
    x: Annotated[np.ndarray | None, pa.list_(pa.int64())]
    y: Annotated[np.ndarray | None, pa.list_(pa.int64())]
    attention: Annotated[np.ndarray, pa.list_(pa.float32())]
    method: str


@dataclass(frozen=True)
class TopTile:
    slide_id: str
    rank: int
    x: int | None
    y: int | None
    row: int | None  # of the feature file, where that has no positions
    attention: float
    concept: str
    class_: str
    method: str


@dataclass(frozen=True)
class SlideConcept:
    slide_id: str
    patient_id: str
    concept: str
    class_: str
    value: float
    weight: float
    method: str


@dataclass(frozen=True)
class Call:
    slide_id: str
    patient_id: str
    call: str
    score: float
    runner_up: float
    tiles: int
    agreeing: int
    method: str


@dataclass
class Maps(Tables):
    """Each slide under a method's attention."""

    prefix = "gecko_"
    parquet_only = ("attention",)

    attention: list[Attention] = field(default_factory=list)
    top_tiles: list[TopTile] = field(default_factory=list)
    slide_concepts: list[SlideConcept] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class GeckoStamp:
    """What each table says of its run."""

    classes: list[str]
    examples: int  # the labels that the concepts' examples stand for
    encoders: list[str]  # the concept encoder, then the deep one
    seed: int
    applied: bool
    simulated: bool
    probe: str
    folds_by: str
    # Until the choice is made, these are --gecko_lead and any saved model's choice.
    lead: str
    choice: Choice | None


def read_stamp(folder: Path) -> GeckoStamp:
    return GeckoTables.kinds()["summary"].stamp(folder / "summary.parquet", GeckoStamp)
