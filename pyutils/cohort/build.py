"""Settle who is in the study, their folds, their targets and their controls."""

from dataclasses import asdict
from pathlib import Path

import pandas as pd

from pyutils.cohort.controls import patient_controls
from pyutils.cohort.known import settle_known
from pyutils.cohort.options import CohortJob
from pyutils.cohort.patients import match_patients, without_controls, without_features
from pyutils.cohort.rna_quality import depth_controls
from pyutils.cohort.rna_sketch import rna_sketch
from pyutils.cohort.status import left_out_by_steps
from pyutils.cohort.stored import known_rows, stored_inputs, write_matrix
from pyutils.tables.features import STEPS
from pyutils.tables.parquet import stamp_of
from pyutils.tables.results import (
    CONTROLS,
    EXCLUSIONS,
    KNOWN,
    MEASUREMENTS,
    PATHWAYS,
    PATIENTS,
    PROGRAMMES,
    RNA_QUALITY,
    STATUS,
    TARGETS,
    CohortStamp,
    InputsStamp,
    KnownStamp,
    Pathway,
    StatusStamp,
    TargetsStamp,
    TargetValue,
    write_with_tsv,
)
from pyutils.task.command import Staged
from pyutils.task.errors import InputError


def run_cohort(job: CohortJob, tables: Path, slides: Path, measurements: Staged, means: Staged, out: Path) -> None:
    """`tables` is the folder of checked tables, `slides` that of the slides' status, and `means` each encoder's."""
    inputs = stored_inputs(tables)
    status, steps = STATUS.rows(slides / "status.parquet"), STEPS.rows(slides / "steps.parquet")
    usable = {slide.slide_id: slide.patient_id for slide in status if slide.status == "ok"}
    twins = sorted(pair for path in means for pair in stamp_of(path).get("twins", ()))
    patients = match_patients(inputs, status, job, twins=twins)
    sites = {patient.patient_id: patient.site for patient in patients if patient.included}
    included = list(sites)
    targets = inputs.targets_of(included)
    if job.needs_target and targets.scores.columns.empty and not inputs.genes:
        raise InputError(
            f"Without the patients whose slides failed no target can be scored: {targets.programmes[0].reason}. "
            "slides/status.tsv says why they failed. Mend them, or set --analyses none."
        )
    quality = inputs.rna_quality
    quality = None if quality is None else quality[quality["patient_id"].isin(included)]
    measured = [row for path in measurements for row in MEASUREMENTS.rows(path)]
    controls = patient_controls(sites, inputs.covariates, measured, usable=usable, depth=depth_controls(quality))
    known = settle_known(inputs, included, targets.scores)
    exclusions = inputs.exclusions + targets.exclusions + without_controls(included, controls)
    exclusions += without_features(included, usable, steps) + left_out_by_steps(steps) + known.exclusions

    events = {} if inputs.events is None else (inputs.events.reindex(included) > 0).to_dict()
    values = [
        TargetValue(patient, target, value, events[target][patient] if target in events and pd.notna(value) else None)
        for target, column in targets.scores.items()
        for patient, value in column.items()
    ]
    genes = {row.target: row.found for row in targets.programmes if row.found}
    of_cohort = asdict(CohortStamp(STATUS.stamp(slides / "status.parquet", StatusStamp).simulated, job.seed))
    of_inputs = asdict(InputsStamp(**of_cohort, inputs=inputs.digests))
    of_targets = asdict(TargetsStamp(**of_inputs, genes=genes, classes=inputs.classes, survival=list(events)))
    of_known = asdict(
        KnownStamp(
            **of_inputs,
            known_for=known.for_target,
            restated=known.restated,
            twins=twins,
            fixed_folds=bool(inputs.folds),
        )
    )
    write_with_tsv(PATIENTS, out / "patients.parquet", patients, of_cohort)
    write_with_tsv(TARGETS, out / "targets.parquet", values, of_targets)
    write_with_tsv(PROGRAMMES, out / "programmes.parquet", targets.programmes, of_targets)
    write_with_tsv(CONTROLS, out / "controls.parquet", controls.to_dict("list"), of_cohort)
    write_with_tsv(RNA_QUALITY, out / "rna_quality.parquet", [] if quality is None else quality, of_inputs)
    write_with_tsv(EXCLUSIONS, out / "exclusions.parquet", exclusions, of_inputs)
    write_with_tsv(KNOWN, out / "known.parquet", known_rows(known.values), of_known)
    write_matrix(out / "audited.parquet", inputs.predictions)
    write_matrix(out / "survival_covariates.parquet", inputs.prognostic)
    if inputs.expression is not None and set(targets.scores) - genes.keys():
        write_matrix(out / "rna_sketch.parquet", rna_sketch(inputs.expression, included))
    if inputs.genes:
        PATHWAYS.write(out / "pathways.parquet", [Pathway(name, genes) for name, genes in inputs.pathways.items()])
