"""Every patient that any input names, and whether they are in the study."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

import pandas as pd

from pyutils.cohort.checked import Inputs
from pyutils.cohort.options import CohortJob
from pyutils.stats.folds import patient_folds
from pyutils.tables.features import Step
from pyutils.tables.names import NO_TARGET, NOT_IN_SUBGROUP
from pyutils.tables.results import Exclusion, Patient, SlideStatus


def match_patients(
    inputs: Inputs, status: Sequence[SlideStatus], job: CohortJob, *, twins: Sequence[Sequence[str]] = ()
) -> list[Patient]:
    """Sorted by id. `status` is empty in a cohort with no slides or features.

    Each pair of `twins` shares a fold, unless the user gave the folds.
    """
    with_expression = set(() if inputs.expression is None else inputs.expression.index)
    with_column = set(() if inputs.columns is None else inputs.columns.dropna(how="all").index)
    with_clinical, outside = set(inputs.with_clinical), set(inputs.outside)
    usable = Counter(slide.patient_id for slide in status if slide.status == "ok")
    listed = {slide.patient_id for slide in status}
    untargeted = {slide.patient_id for slide in inputs.left_out if slide.left_out == NO_TARGET}
    source = "samplesheet" if status else "covariates table" if inputs.predictions is None else "predictions"

    def reason(patient: str) -> str | None:
        if patient in outside:
            return NOT_IN_SUBGROUP
        if patient not in inputs.sites:
            return "every slide is left out by its barcode" if patient in listed else f"not in the {source}"
        if patient in untargeted:
            return "no value for any target"
        if status and patient not in usable:
            return "every slide failed"
        if job.needs_target and patient not in with_column and not (inputs.gene_sets and patient in with_expression):
            return "no tumour expression" if inputs.columns is None else "no value for any target"
        return "not in the fold file" if inputs.folds is not None and patient not in inputs.folds else None

    # Everyone with a slide is dealt, whatever their targets, so that a further target moves nobody.
    dealt = {*inputs.sites, *untargeted}
    fold_of = inputs.folds or patient_folds(dealt, folds=job.folds, seed=job.seed, together=twins)
    return [
        Patient(
            patient_id=patient,
            included=(why := reason(patient)) is None,
            reason=why,
            site=inputs.sites.get(patient),
            n_slides=usable[patient],
            has_expression=patient in with_expression,
            has_clinical=patient in with_clinical,
            fold=None if why else fold_of[patient],
        )
        for patient in sorted({*inputs.sites, *outside, *listed, *with_expression, *with_clinical})
    ]


def without_features(included: Collection[str], usable: Mapping[str, str], steps: Sequence[Step]) -> list[Exclusion]:
    """Included patients whom one encoder does not cover, as with imported features or a low magnification."""
    covered = {(usable.get(step.slide_id), step.encoder) for step in steps if step.status == "ok"}
    return [
        Exclusion("patient", patient, encoder, "no usable slide has features from this encoder")
        for encoder in sorted({step.encoder for step in steps if step.encoder})
        for patient in sorted(included)
        if (patient, encoder) not in covered
    ]


def without_controls(included: Collection[str], controls: pd.DataFrame) -> list[Exclusion]:
    """Included patients who lack a whole control, which is never imputed."""
    return [
        Exclusion("patient", patient, family, f"no value from {source}")
        for (family, source), rows in controls.groupby(["family", "source"])
        for patient in sorted(set(included) - set(rows["patient_id"]))
    ]
