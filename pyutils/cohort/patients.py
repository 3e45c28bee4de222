"""Every patient that any input names, and whether they are in the study."""

from collections.abc import Collection

import pandas as pd

from pyutils.cohort.samples import Exclusion
from pyutils.stats.folds import patient_folds


def match_patients(
    status: pd.DataFrame,
    *,
    expression: Collection[str] | None,
    clinical: Collection[str] | None,
    needs_expression: bool,
    folds: int,
    seed: int,
) -> pd.DataFrame:
    """One row a patient, sorted by id, from the slides' status and the ids in the patient tables."""
    with_expression, with_clinical = (set(() if ids is None else ids) for ids in (expression, clinical))
    usable = status[status["status"] == "ok"].groupby("patient_id").size().to_dict()
    sites = status.dropna(subset="site").set_index("patient_id")["site"].to_dict()
    with_slides = set(status["patient_id"])

    def reason(patient: str) -> str | None:
        if patient not in with_slides:
            return "not in the samplesheet"
        if patient not in usable:
            return "every slide failed"
        return "no tumour expression" if needs_expression and patient not in with_expression else None

    reasons = {patient: reason(patient) for patient in sorted(with_slides | with_expression | with_clinical)}
    fold_of = patient_folds((patient for patient, why in reasons.items() if why is None), folds=folds, seed=seed)
    return pd.DataFrame(
        {
            "patient_id": patient,
            "included": why is None,
            "reason": why,
            "site": sites.get(patient),
            "n_slides": usable.get(patient, 0),
            "has_expression": patient in with_expression,
            "has_clinical": patient in with_clinical,
            "fold": fold_of.get(patient),
        }
        for patient, why in reasons.items()
    )


def without_features(included: Collection[str], status: pd.DataFrame, steps: pd.DataFrame) -> list[Exclusion]:
    """Included patients whom one encoder does not cover, as happens with features made elsewhere."""
    covered = steps.dropna(subset="encoder").merge(status[status["status"] == "ok"], on="slide_id")
    return [
        Exclusion("patient", patient, encoder, "no usable slide has features from this encoder")
        for encoder in sorted(set(steps["encoder"].dropna()))
        for patient in sorted(set(included) - set(covered["patient_id"][covered["encoder"] == encoder]))
    ]
