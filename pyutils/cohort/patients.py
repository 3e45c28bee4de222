"""Every patient that any input names, and whether they are in the study."""

from collections.abc import Collection, Sequence

import pandas as pd

from pyutils.cohort.checked import Inputs
from pyutils.stats.folds import patient_folds
from pyutils.tables.names import NO_TARGET, NOT_IN_SUBGROUP
from pyutils.tables.results import Exclusion


def match_patients(
    inputs: Inputs,
    status: pd.DataFrame,
    *,
    needs_target: bool,
    folds: int,
    seed: int,
    twins: Sequence[Sequence[str]] = (),
) -> pd.DataFrame:
    """One row a patient, sorted by id. `status` has no rows in a cohort with no slides or features.

    Each pair of `twins` shares a fold, unless the user gave the folds.
    """
    with_expression, with_clinical = (set(() if t is None else t.index) for t in (inputs.expression, inputs.clinical))
    with_column = set(() if inputs.columns is None else inputs.columns.dropna(how="all").index)
    usable = status[status["status"] == "ok"].groupby("patient_id").size().to_dict()
    listed = set(status["patient_id"])
    untargeted = set(status["patient_id"][status["reason"] == f"Left out: {NO_TARGET}."]) if "reason" in status else ()

    outside, source = set(inputs.outside), "covariates table" if inputs.predictions is None else "predictions"

    def reason(patient: str) -> str | None:
        if patient in outside:
            return NOT_IN_SUBGROUP
        if patient not in inputs.sites and patient in listed:
            return "every slide is left out by its barcode"
        if patient not in inputs.sites:
            return f"not in the {source}" if status.empty else "not in the samplesheet"
        if patient in untargeted:
            return "no value for any target"
        if not status.empty and patient not in usable:
            return "every slide failed"
        if needs_target and patient not in with_column and not (inputs.gene_sets and patient in with_expression):
            return "no tumour expression" if inputs.columns is None else "no value for any target"
        return "not in the fold file" if inputs.folds is not None and patient not in inputs.folds else None

    reasons = {
        patient: reason(patient)
        for patient in sorted({*inputs.sites, *outside, *listed, *with_expression, *with_clinical})
    }
    # Everyone with a slide is dealt, whatever their targets, so that a further target moves nobody.
    fold_of = inputs.folds or patient_folds({*inputs.sites, *untargeted}, folds=folds, seed=seed, together=twins)
    return pd.DataFrame(
        {
            "patient_id": patient,
            "included": why is None,
            "reason": why,
            "site": inputs.sites.get(patient),
            "n_slides": usable.get(patient, 0),
            "has_expression": patient in with_expression,
            "has_clinical": patient in with_clinical,
            "fold": None if why else fold_of[patient],
        }
        for patient, why in reasons.items()
    )


def without_features(included: Collection[str], status: pd.DataFrame, steps: pd.DataFrame) -> list[Exclusion]:
    """Included patients whom one encoder does not cover, as with imported features or a low magnification."""
    done = steps[steps["status"] == "ok"].dropna(subset="encoder")
    covered = done.merge(status[status["status"] == "ok"], on="slide_id")
    return [
        Exclusion("patient", patient, encoder, "no usable slide has features from this encoder")
        for encoder in sorted(set(steps["encoder"].dropna()))
        for patient in sorted(set(included) - set(covered["patient_id"][covered["encoder"] == encoder]))
    ]


def without_controls(included: Collection[str], controls: pd.DataFrame) -> list[Exclusion]:
    """Included patients who lack a whole control, which is never imputed."""
    return [
        Exclusion("patient", patient, family, f"no value from {source}")
        for (family, source), rows in controls.groupby(["family", "source"])
        for patient in sorted(set(included) - set(rows["patient_id"]))
    ]
