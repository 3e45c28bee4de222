#!/usr/bin/env python3
"""Settle who is in the study, their folds and their targets."""

from dataclasses import asdict
from pathlib import Path

import click

from pyutils.cohort.patients import match_patients, without_features
from pyutils.cohort.stored import stored_clinical, stored_expression
from pyutils.cohort.targets import programme_scores
from pyutils.tables.features import STEPS
from pyutils.tables.results import EXCLUSIONS, EXPRESSION, PATIENTS, PROGRAMMES, STATUS, TARGETS, write_with_tsv
from pyutils.task.command import EXISTING, NEW, Worker
from pyutils.task.errors import InputError


@click.command(cls=Worker, help=__doc__)
@click.option("--inputs", type=EXISTING, required=True, help="The folder of checked tables.")
@click.option("--status", type=EXISTING, required=True)
@click.option("--steps", type=EXISTING, required=True)
@click.option("--folds", default=5)
@click.option("--seed", default=0)
@click.option("--out", type=NEW, required=True)
def main(inputs: Path, status: Path, steps: Path, folds: int, seed: int, out: Path) -> None:
    expression_file, clinical_file = inputs / "expression.parquet", inputs / "clinical.parquet"
    expression = stored_expression(expression_file) if expression_file.exists() else None
    about = EXPRESSION.provenance(expression_file) if expression_file.exists() else {}
    slides = STATUS.read(status).to_pandas()
    patients = match_patients(
        slides,
        expression=None if expression is None else expression.index,
        clinical=stored_clinical(clinical_file).index if clinical_file.exists() else None,
        needs_expression=bool(about.get("gene_sets")),
        folds=folds,
        seed=seed,
    )
    provenance = {"simulated": STATUS.provenance(status)["simulated"], "seed": seed, "inputs": about.get("inputs")}
    write_with_tsv(PATIENTS, out / "patients.parquet", patients, provenance)

    included = patients["patient_id"][patients["included"]]
    exclusions = without_features(included, slides, STEPS.read(steps).to_pandas())
    if expression is not None and about["gene_sets"]:
        targets = programme_scores(expression.loc[included], about["gene_sets"])
        if targets.scores.columns.empty:
            raise InputError(
                f"Without the patients whose slides failed no programme can be scored: {targets.programmes[0].reason}. "
                "slides/status.tsv says why they failed. Mend them, or set --analyses none."
            )
        exclusions += targets.exclusions
        scores = [
            {"patient_id": patient, "target": target, "value": value}
            for target, column in targets.scores.items()
            for patient, value in column.items()
        ]
        write_with_tsv(TARGETS, out / "targets.parquet", scores, provenance)
        programmes = [asdict(programme) | {"included": not programme.reason} for programme in targets.programmes]
        write_with_tsv(PROGRAMMES, out / "programmes.parquet", programmes, provenance)
    earlier = EXCLUSIONS.read(inputs / "exclusions.parquet").to_pylist()
    write_with_tsv(EXCLUSIONS, out / "exclusions.parquet", earlier + [asdict(row) for row in exclusions], provenance)


if __name__ == "__main__":
    main()
