"""Read and check the user's tables: the common ones, and each analysis's own."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from pyutils.atlas.inputs import read_atlas_inputs, store_atlas_inputs
from pyutils.atlas.settings import FEWEST_CHARTS, Columns
from pyutils.cohort.checked import Inputs
from pyutils.cohort.inputs import read_inputs
from pyutils.cohort.slide_choice import LISTING
from pyutils.cohort.stored import store_inputs
from pyutils.encoders.catalogue import CATALOGUE, may_read_text, parse_encoders
from pyutils.encoders.recipe import Encoder
from pyutils.encoders.slide_catalogue import parse_slide_encoders
from pyutils.gecko.inputs import read_gecko_inputs, store_gecko_inputs
from pyutils.gecko.settings import Choices
from pyutils.plan.files import paths_to_survey
from pyutils.plan.findings import CheckJob, Findings
from pyutils.plan.gecko import GeckoFindings
from pyutils.plan.inputs import ANNOTATED
from pyutils.plan.tissues import TissueFindings
from pyutils.pooling.embedded import write_embedded
from pyutils.readers.star_counts import is_one_sample
from pyutils.task.errors import InputError
from pyutils.task.files import sha256
from pyutils.task.records import write_record
from pyutils.tissues.inputs import read_type_examples


def check_tables(
    files: Mapping[str, Path], listed: Mapping[str, Sequence[Path]], job: CheckJob, folder: Path
) -> Findings:
    """The findings, with every problem. Unless there is one, the checked tables are stored in `folder`.

    `listed` has the files of each parameter that stands for many, and those of gene panels.
    """
    encoders, whole, gecko, tissues = [], [], None, None
    inputs = _read(dict(files), listed, job)
    with inputs.checking():
        encoders = parse_encoders(job.encoders)
    with inputs.checking():
        whole = parse_slide_encoders(job.slide_encoders, allow_remote_code=job.allow_remote_code)
    if job.atlas and inputs.sites:
        _check_atlas(files, inputs, job.atlas, job.min_chart, folder)
    if job.gecko and inputs.rows and not inputs.embeddings:
        gecko = _check_gecko(files, listed.get("concepts", ()), inputs, job.gecko, encoders, folder)
    if "tissue_types" in files and inputs.rows and not inputs.embeddings:
        with inputs.checking():
            tissues = _check_tissues(files["tissue_types"], listed.get("tissue_types", ()), inputs, encoders, folder)
    if not inputs.problems:
        store_inputs(inputs, folder)
        if inputs.embeddings:
            write_embedded(inputs.embeddings, inputs.slides, folder / "embedded")
    for name in (name for name in ANNOTATED if listed.get(name)):
        inputs.digests[name] = {"file": f"{len(listed[name])} annotated slides", "sha256": sha256(*listed[name])}
    findings = Findings(
        inputs.problems,
        inputs.warnings,
        inputs.rows,
        inputs.embeddings.encoder if inputs.embeddings else None,
        encoders,
        whole,
        inputs.targets,
        inputs.expression_scale,
        inputs.digests,
        gecko,
        tissues,
        notes=inputs.notes,
    )
    findings.paths = paths_to_survey(findings)
    return findings


def _read(files: dict[str, Path], listed: Mapping[str, Sequence[Path]], job: CheckJob) -> Inputs:
    problems, samples, mafs = [], listed.get("expression", ()), listed.get("mutations", ())
    files.pop("panels", None)
    if (expression := files.get("expression")) and not samples:
        if expression.name == LISTING:
            del files["expression"]
            problems.append(
                "--expression: it holds no .tsv file. Give files of the GDC, Salmon, RSEM or kallisto, or a matrix."
            )
        elif is_one_sample(expression):
            samples = [expression]
    if "mutations" in files and files["mutations"].name == LISTING and not mafs:
        del files["mutations"]
        problems.append("--mutations: it holds no .maf or .maf.gz file. Give the GDC's download, or one table.")
    inputs = read_inputs(
        files,
        expression_scale=job.tables.expression_scale,
        targets=job.tables.targets if "models" not in files else (),
        splits=bool(job.gecko),
        shared=job.tables.allow_shared_patients,
        slides=job.slides,
        samples=samples,
        mafs=mafs,
        panels=listed.get("panels", ()),
        folds=listed.get("predictions", ()),
        repeated_samples=job.tables.repeated_samples,
        wanted=job.targets,
        subgroup=job.tables.subgroup,
        encoding=job.tables.encoding,
    )
    inputs.problems += problems
    return inputs


def _check_atlas(files: Mapping[str, Path], inputs: Inputs, columns: Columns, min_chart: int, folder: Path) -> None:
    found = read_atlas_inputs(files, inputs, columns)
    if len(inputs.sites) < FEWEST_CHARTS * min_chart:
        inputs.problems.append(
            f"--analyses atlas: --input has {len(inputs.sites)} patients, and an atlas needs {FEWEST_CHARTS} charts of "
            f"{min_chart}. Add patients, lower --atlas_min_chart, or leave this analysis out."
        )
    if not inputs.problems:
        store_atlas_inputs(found, folder)


def _tiled(inputs: Inputs, encoders: list[Encoder]) -> tuple[set[str], set[str]]:
    """The names of all tile features in this run, and of those that are imported."""
    imported = {row.encoder for row in inputs.rows if row.features and row.encoder}
    return imported | {encoder.name for encoder in encoders if any(row.slide for row in inputs.rows)}, imported


def _check_tissues(
    path: Path, annotations: Sequence[Path], inputs: Inputs, encoders: list[Encoder], folder: Path
) -> TissueFindings:
    models, (names, imported) = CATALOGUE | {encoder.name: encoder for encoder in encoders}, _tiled(inputs, encoders)
    named = read_type_examples(None if path.name == LISTING else path, annotations, inputs, names)
    needed = sorted(name for name in imported if any(row.image for row in named.rows_for(name)))
    if unknown := [name for name in needed if name not in models]:
        raise InputError(
            f"--tissue_types: its images need the model behind '{unknown[0]}'. Describe that in --encoders, under the "
            "same name, or give the examples as tiles of slides."
        )
    write_record(folder / "tissue_types.json", named)
    images = [row for row in named.rows if row.image]
    return TissueFindings(
        {name: named.names(name) for name in sorted(names)}, named.slides, images, [models[name] for name in needed]
    )


def _check_gecko(
    files: Mapping[str, Path],
    annotations: Sequence[Path],
    inputs: Inputs,
    choices: Choices,
    encoders: list[Encoder],
    folder: Path,
) -> GeckoFindings:
    models, (names, imported) = CATALOGUE | {encoder.name: encoder for encoder in encoders}, _tiled(inputs, encoders)
    readers = {name: name in models and may_read_text(models[name]) for name in names}
    found = read_gecko_inputs(files, inputs, choices, encoders=readers, annotations=annotations)
    extra = found.needs_model and found.concept_encoder in imported
    if extra and found.concept_encoder not in models:
        inputs.problems.append(
            f"--concepts: its images need the model behind '{found.concept_encoder}'. Describe that in --encoders, "
            "under the same name, or give the examples as rows of slides' features."
        )
    store_gecko_inputs(found, folder / "gecko.json")
    needed = [model for name, model in models.items() if extra and name == found.concept_encoder]
    return GeckoFindings(
        found.concept_encoder, found.deep_encoder, found.concepts, found.needs_model, needed, found.regions
    )
