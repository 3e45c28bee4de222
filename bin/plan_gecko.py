#!/usr/bin/env python3
"""Set the example patients aside, finish the concepts, and make the splits."""

import json
from pathlib import Path

import click

from pyutils.cohort.gecko_inputs import stored_gecko_inputs
from pyutils.cohort.genes import with_expression
from pyutils.cohort.samples import Exclusion
from pyutils.cohort.stored import read_matrix
from pyutils.gecko.concepts import CONCEPTS, concept_rows, named_concepts, stored_concepts
from pyutils.gecko.planning import example_patients, labels_used, make_plan, with_slide_examples
from pyutils.tables.gecko import CHECKPOINT, GECKO_TABLES, read_arrays, write_arrays
from pyutils.tables.results import PATIENTS, STATUS
from pyutils.task.command import EXISTING, NEW, Worker


@click.command(cls=Worker, help=__doc__)
@click.option("--tables", type=EXISTING, required=True, help="The folder of checked tables.")
@click.option("--cohort", type=EXISTING, required=True)
@click.option("--status", type=EXISTING, required=True)
@click.option("--features", type=NEW, required=True, help="The concept encoder's, for the example slides and one more.")
@click.option("--vectors", type=NEW, required=True, help="Holds the encoded concepts or a checkpoint, if there is one.")
@click.option(
    "--settings", type=EXISTING, required=True, help="JSON: slides, encoders, genes, and make_plan's options."
)
@click.option("--out", type=NEW, required=True)
def main(tables: Path, cohort: Path, status: Path, features: Path, vectors: Path, settings: Path, out: Path) -> None:
    inputs, options = stored_gecko_inputs(tables / "gecko.json"), json.loads(settings.read_bytes())
    patients = PATIENTS.read(cohort / "patients.parquet").to_pandas().set_index("patient_id")
    usable = STATUS.read(status).to_pandas().set_index("slide_id").query("status == 'ok'")
    covered = usable.index.isin(options.pop("slides"))
    encoders, genes = options.pop("encoders"), options.pop("genes")
    plan = make_plan(inputs, usable[covered], cohort_folds=patients["fold"].dropna(), **options)
    plan.exclusions += [
        Exclusion("slide", s, "gecko", "it lacks one encoder's features") for s in usable.index[~covered]
    ]
    if genes:
        lacking = set(plan.splits[0].slides["patient_id"]) - set(
            with_expression(read_matrix(tables / "expression.parquet"))
        )
        plan.exclusions += [Exclusion("patient", p, "pretraining with genes", "no expression") for p in sorted(lacking)]

    if inputs.seen:
        arrays, about = read_arrays(next(vectors.iterdir()), CHECKPOINT)
        concepts, examples = stored_concepts(arrays, about), about["examples"]
    else:
        encoded = [stored_concepts(*read_arrays(path, CONCEPTS)) for path in vectors.glob("*")]
        concepts, examples = encoded[0] if encoded else named_concepts(inputs.concepts)[0], labels_used(inputs)
        files = {path.stem: path for path in features.glob("*.parquet") if path.stem in usable.index}
        concepts = with_slide_examples(concepts, inputs.concepts, files, any_file=next(features.glob("*.parquet")))
        arrays, named = concepts.stored()
        about = {"concepts": named, "encoders": encoders, "patients": example_patients(inputs), "examples": examples}
        write_arrays(out / "concepts.safetensors", CONCEPTS, arrays, about)
    for split in plan.splits:
        split.write(out / "splits")
    provenance = {"classes": concepts.classes, "examples": examples, "encoders": encoders, "seed": options["seed"]}
    provenance |= {
        "applied": bool(inputs.seen),
        "simulated": STATUS.provenance(status)["simulated"],
        "folds_by": options["by"],
    }
    GECKO_TABLES.write(plan.tables() | {"concepts": concept_rows(concepts)}, out / "findings", provenance, tsv=False)


if __name__ == "__main__":
    main()
