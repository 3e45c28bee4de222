"""The tables about the model that a verdict speaks of. `docs/outputs.md` explains each column."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Literal

import numpy as np
import pandas as pd

from pyutils.explain.measurements import Carrier
from pyutils.predict.predictions import PatientPrediction
from pyutils.stats.estimate import Estimate
from pyutils.tables.table_set import Tables
from pyutils.verdict.scores import Measures, NullSummary, Significance, TwoClasses

Split = Literal["patient", "site"]


@dataclass(frozen=True)
class OfModel:
    target: str
    features: str


@dataclass(frozen=True, kw_only=True)
class ModelScore(OfModel):
    split: Split = "patient"
    encoders: Sequence[str] | None = None
    n: int
    measures: Measures | None = None
    test: Significance | None = None
    null: NullSummary | None = None
    kind: str | None = None
    two_classes: TwoClasses | None = None
    follows_site: bool | None = None
    taught: bool = False  # by RNA
    patients_needed: int | None = None  # by a second cohort, for an interval of ±0.05
    reason: str | None = None


@dataclass(frozen=True, kw_only=True)
class GateScore(OfModel):
    gate: int
    given: str  # the families of controls, with commas between them
    n: int
    rho: Annotated[Estimate | None, "ci"] = None
    test: Significance | None = None
    fall: Estimate | None = None
    components: int | None = None
    reason: str | None = None
    statistic: float | None = None
    measurements: int | None = None
    rho_before: float | None = None
    controls: Estimate | None = None

    @property
    def families(self) -> list[str]:
        return self.given.split(", ")


@dataclass(frozen=True)
class GateNull(OfModel):
    gate: int
    rho: np.ndarray


@dataclass(frozen=True, kw_only=True)
class CeilingScore(OfModel):
    n: int
    rho: float
    rho_controls: float
    agreement: float
    reliability: float
    ceiling: float
    test: Significance
    rho_unseen_sites: float | None = None
    rho_controls_unseen_sites: float | None = None


@dataclass(frozen=True, kw_only=True)
class KnownScore(OfModel):
    model: Literal["known", "slides", "both"]
    known: Sequence[str]
    n: int
    measures: Measures
    gain: Estimate | None = None  # of both over the known


@dataclass(frozen=True, kw_only=True)
class Stratum(OfModel):
    by: str
    level: str
    n: int
    measures: Measures


@dataclass(frozen=True, kw_only=True)
class SurvivalScore(OfModel):
    covariates: Sequence[str] | None = None
    within_sites: bool | None = None
    events: int | None = None
    c_slides: Estimate | None = None
    c_clinical: Estimate | None = None
    c_both: Estimate | None = None
    gain: Estimate | None = None
    n: int | None = None
    rho: Annotated[Estimate | None, "ci"] = None
    test: Significance | None = None
    reason: str | None = None


@dataclass(frozen=True, kw_only=True)
class HazardRatio(OfModel):
    """For one standard deviation of the score."""

    model: Literal["alone", "adjusted"]
    covariates: Sequence[str]
    n: int
    events: int
    hazard_ratio: Annotated[Estimate | None, "ci"] = None
    p: float | None = None
    p_proportional: float | None = None
    reason: str | None = None  # why there is none, or why to doubt it


@dataclass(frozen=True)
class RiskPoint(OfModel):
    tertile: int
    time: float
    survival: float
    at_risk: int


@dataclass(frozen=True)
class AtRisk(OfModel):
    tertile: int
    time: float
    at_risk: int


@dataclass(frozen=True, kw_only=True)
class CalibrationScore(OfModel):
    class_: str | None
    n: int
    slope: Estimate | None
    intercept: Estimate | None = None
    brier: Estimate | None = None
    threshold: float | None = None
    sensitivity: Estimate | None = None
    specificity: Estimate | None = None
    positive_predictive_value: Estimate | None = None
    negative_predictive_value: Estimate | None = None
    horizon: float | None = None


@dataclass(frozen=True)
class CalibrationPoint(OfModel):
    class_: str | None
    n: int
    probability: float
    observed: Estimate


@dataclass(frozen=True)
class NetBenefit(OfModel):
    class_: str
    threshold: float
    net_benefit: float
    treat_all: float


@dataclass(frozen=True)
class LearningPoint(OfModel):
    trained_on: int
    measure: str
    score: float
    score_min: float
    score_max: float


@dataclass(frozen=True, kw_only=True)
class VerdictRow:
    target: str
    verdict: str
    explanation: str
    features: str
    p_plain: float | None = None
    p_technical: float | None = None
    p_composition: float | None = None
    reliability: float | None = None
    p_corrected: float | None = None
    strongest_control: str | None = None
    rho_control: float | None = None
    q_plain: float | None = None
    q_technical: float | None = None
    q_composition: float | None = None
    q_corrected: float | None = None
    p_known: float | None = None
    q_known: float | None = None
    ceiling: float | None = None
    reliability_assumed: float | None = None
    predicted: bool
    lead_is_lost: bool | None = None
    n: int
    rho: float | None = None
    auc: float | None = None
    c_index: float | None = None
    encoders: Sequence[str] | None = None
    adds_to: Sequence[str] = ()
    stopped_by: Sequence[str] = ()
    taught: bool | None = None  # by RNA, in training
    known_score: float | None = None  # of what is known alone, in the same measure
    # Of a saved model, in the cohort that it was fitted on.
    training_verdict: str | None = None
    training_score: float | None = None
    training_known_score: float | None = None

    @property
    def measures(self) -> Measures | None:
        scores = (None if score is None else Estimate(score) for score in (self.rho, self.auc, self.c_index))
        return None if self.rho is None else Measures(*scores)


@dataclass(frozen=True)
class Skipped:
    what: str
    reason: str
    target: str | None = None


@dataclass
class VerdictTables(Tables):
    verdicts: Sequence[VerdictRow] = ()
    model_scores: Sequence[ModelScore] = ()
    model_predictions: Annotated[pd.DataFrame, PatientPrediction] = field(default_factory=pd.DataFrame)
    adjusted: Sequence[GateScore] = ()
    adjusted_nulls: Sequence[GateNull] = ()
    ceilings: Sequence[CeilingScore] = ()
    carriers: Sequence[Carrier] = ()
    known: Sequence[KnownScore] = ()
    strata: Sequence[Stratum] = ()
    survival: Sequence[SurvivalScore] = ()
    hazard_ratios: Sequence[HazardRatio] = ()
    risk_groups: Sequence[RiskPoint] = ()
    at_risk: Sequence[AtRisk] = ()
    calibration: Sequence[CalibrationScore] = ()
    calibration_curves: Sequence[CalibrationPoint] = ()
    net_benefit: Sequence[NetBenefit] = ()
    learning_curves: Sequence[LearningPoint] = ()
    skipped: Sequence[Skipped] = ()
