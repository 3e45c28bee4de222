#!/usr/bin/env python3
"""Read and check the user's tables. Problems go into plan.json, so that the workflow can add its own to them."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from pyutils.cohort.atlas_inputs import read_atlas_inputs, store_atlas_inputs
from pyutils.cohort.gecko_inputs import read_gecko_inputs, store_gecko_inputs
from pyutils.cohort.inputs import Inputs, read_inputs
from pyutils.cohort.slide_choice import SlideOptions
from pyutils.cohort.stored import store_inputs
from pyutils.encoders.catalogue import CATALOGUE, may_read_text, parse_encoders
from pyutils.encoders.recipe import Encoder
from pyutils.task.batch import staged_file
from pyutils.task.command import EXISTING, NEW, Worker
from pyutils.task.files import write_json


def _gecko(
    files: dict[str, Path], inputs: Inputs, options: dict[str, Any], encoders: list[Encoder], tables: Path
) -> dict[str, Any]:
    """What the workflow needs to know. Imported features meet texts and images through the model of their name."""
    models = CATALOGUE | {encoder.name: encoder for encoder in encoders}
    imported = {row.encoder for row in inputs.rows if row.features and row.encoder}
    names = imported | {encoder.name for encoder in encoders if any(row.slide for row in inputs.rows)}
    readers = {name: name in models and may_read_text(models[name]) for name in names}
    found = read_gecko_inputs(files, inputs, options, encoders=readers)
    extra = found.needs_model and found.concept_encoder in imported
    if extra and found.concept_encoder not in models:
        inputs.problems.append(
            f"--concepts: its images need the model behind '{found.concept_encoder}'. Describe that in --encoders, "
            "under the same name, or give the examples as rows of slides' features."
        )
    store_gecko_inputs(found, tables / "gecko.json")
    return {
        **{name: getattr(found, name) for name in ("concept_encoder", "deep_encoder", "needs_model")},
        "concepts": [asdict(row) for row in found.concepts],
        "imported": sorted(imported),
        "models": [asdict(model) for name, model in models.items() if extra and name == found.concept_encoder],
    }


@click.command(cls=Worker, help=__doc__)
@click.option("--staged", type=EXISTING, required=True, help="Holds the nth table in <n>/.")
@click.option("--samples", type=NEW, required=True, help="The same for expression that comes sample by sample.")
@click.option("--settings", type=EXISTING, required=True, help="JSON: the tables by name, and how to read them.")
@click.option("--out", type=NEW, required=True)
def main(staged: Path, samples: Path, settings: Path, out: Path) -> None:
    options = json.loads(settings.read_bytes())
    files = {name: staged_file(staged, number) for number, name in enumerate(options["tables"], 1)}
    inputs = read_inputs(
        files,
        expression_scale=options["expression_scale"],
        targets=options["targets"],
        splits=bool(options["gecko"]),
        shared=options["allow_shared_patients"],
        slides=SlideOptions(**options["slides"]),
        samples=[staged_file(samples, number) for number in range(1, len(list(samples.glob("*"))) + 1)],
    )
    encoders = []
    with inputs.checking():
        encoders = parse_encoders(options["encoders"])
    atlas = options["atlas"] and inputs.sites and read_atlas_inputs(files, inputs, options["atlas"])
    gecko = (
        _gecko(files, inputs, options["gecko"], encoders, out / "tables") if options["gecko"] and inputs.rows else None
    )
    if not inputs.problems:
        store_inputs(inputs, out / "tables")
        if atlas:
            store_atlas_inputs(atlas, out / "tables" / "atlas")
    plan = {
        "problems": inputs.problems,
        "warnings": inputs.warnings,
        "rows": [asdict(row) for row in inputs.rows],
        "encoders": [asdict(encoder) for encoder in encoders],
        "gecko": gecko,
        "targets": inputs.targets,
        "expression_scale": inputs.expression_scale,
        "inputs": inputs.digests,
    }
    write_json(out / "plan.json", plan)


if __name__ == "__main__":
    main()
