"""Settle who is in the study, their folds, their targets and their controls."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import chain
from pathlib import Path

import pandas as pd

from pyutils.cohort.checked import Inputs
from pyutils.cohort.controls import patient_controls
from pyutils.cohort.known import restating, usable_known
from pyutils.cohort.options import CohortJob
from pyutils.cohort.patients import match_patients, without_controls, without_features
from pyutils.cohort.rna_quality import depth_controls
from pyutils.cohort.status import left_out_by_steps
from pyutils.cohort.stored import known_rows, stored_inputs, write_matrix
from pyutils.tables.features import STEPS
from pyutils.tables.parquet import Row, stamp_of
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
    TargetsStamp,
    TargetValue,
    write_with_tsv,
)
from pyutils.task.errors import InputError


def run_cohort(
    job: CohortJob, tables: Path, slides: Path, measurements: Sequence[Path], means: Sequence[Path], out: Path
) -> None:
    """`tables` is the folder of checked tables, `slides` that of the slides' status, and `means` each encoder's."""
    write_cohort(
        stored_inputs(tables),
        out,
        status=STATUS.read(slides / "status.parquet").to_pandas(),
        steps=STEPS.read(slides / "steps.parquet").to_pandas(),
        measured=[row for path in measurements for row in MEASUREMENTS.read(path).to_pylist()],
        twins=sorted(pair for path in means for pair in stamp_of(path).get("twins", ())),
        benchmark=job.needs_target,
        folds=job.folds,
        seed=job.seed,
        simulated=STATUS.provenance(slides / "status.parquet")["simulated"],
    )


def write_cohort(
    inputs: Inputs,
    out: Path,
    *,
    status: pd.DataFrame,
    steps: pd.DataFrame,
    measured: Sequence[Row] = (),
    twins: Sequence[Sequence[str]] = (),
    benchmark: bool,
    folds: int,
    seed: int,
    simulated: bool = False,
) -> None:
    """The tables of `cohort/`, from the slides' `status` and `steps`. For a `benchmark`, a patient needs a target."""
    patients = match_patients(inputs, status, needs_target=benchmark, folds=folds, seed=seed, twins=twins)
    included = patients["patient_id"][patients["included"]].tolist()
    targets = inputs.targets_of(included)
    if benchmark and targets.scores.columns.empty and not inputs.genes:
        raise InputError(
            f"Without the patients whose slides failed no target can be scored: {targets.programmes[0].reason}. "
            "slides/status.tsv says why they failed. Mend them, or set --analyses none."
        )
    quality = inputs.rna_quality
    quality = None if quality is None else quality[quality["patient_id"].isin(included)]
    controls = patient_controls(
        patients,
        given=inputs.covariates,
        measured=pd.DataFrame(measured, columns=MEASUREMENTS.schema.names),
        usable=status[status["status"] == "ok"].set_index("slide_id")["patient_id"].to_dict(),
        depth=depth_controls(quality),
    )
    exclusions = inputs.exclusions + targets.exclusions + without_controls(included, controls)
    # What is known for a target is settled among its own patients. Single genes have those of the whole cohort.
    scopes = {"": included} | {name: list(values.dropna().index) for name, values in targets.scores.items()}
    usable = {name: usable_known(inputs.known, among, named=inputs.known_is_named) for name, among in scopes.items()}
    known_for = {name: list(table) for name, (table, _) in usable.items()}
    known = inputs.known.reindex(included).loc[:, lambda table: table.columns.isin(list(chain(*known_for.values())))]
    exclusions += without_features(included, status, steps) + left_out_by_steps(steps)
    exclusions += dict.fromkeys(chain(*(unknown for _, unknown in usable.values())))
    restated = {
        name: restating(known[known_for[name]], values, classes=name in inputs.classes, named=inputs.known_is_named)
        for name, values in targets.scores.items()
    }

    events = {} if inputs.events is None else (inputs.events.reindex(included) > 0).to_dict()
    values = [
        TargetValue(patient, target, value, events[target][patient] if target in events and pd.notna(value) else None)
        for target, column in targets.scores.items()
        for patient, value in column.items()
    ]
    genes = {row.target: row.found for row in targets.programmes if row.found}
    of_cohort = asdict(CohortStamp(simulated, seed))
    of_inputs = asdict(InputsStamp(**of_cohort, inputs=inputs.digests))
    of_targets = asdict(TargetsStamp(**of_inputs, genes=genes, classes=inputs.classes, survival=list(events)))
    of_known = asdict(
        KnownStamp(
            **of_inputs,
            known_for=known_for,
            restated=restated,
            twins=list(map(list, twins)),
            fixed_folds=bool(inputs.folds),
        )
    )
    write_with_tsv(PATIENTS, out / "patients.parquet", patients, of_cohort)
    write_with_tsv(TARGETS, out / "targets.parquet", values, of_targets)
    write_with_tsv(PROGRAMMES, out / "programmes.parquet", targets.programmes, of_targets)
    write_with_tsv(CONTROLS, out / "controls.parquet", controls.to_dict("list"), of_cohort)
    write_with_tsv(RNA_QUALITY, out / "rna_quality.parquet", [] if quality is None else quality, of_inputs)
    write_with_tsv(EXCLUSIONS, out / "exclusions.parquet", exclusions, of_inputs)
    write_with_tsv(KNOWN, out / "known.parquet", known_rows(known), of_known)
    write_matrix(out / "audited.parquet", inputs.predictions)
    write_matrix(out / "survival_covariates.parquet", inputs.prognostic)
    if inputs.genes:
        PATHWAYS.write(
            out / "pathways.parquet", {"pathway": list(inputs.pathways), "genes": list(inputs.pathways.values())}
        )
