"""Read and check the user's tables: the common ones, and each analysis's own."""

import json
from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import cast

from pyutils.cohort.checked import Inputs
from pyutils.cohort.inputs import read_inputs
from pyutils.cohort.slide_choice import LISTING
from pyutils.cohort.stored import store_inputs
from pyutils.encoders.catalogue import parse_encoders
from pyutils.encoders.slide_catalogue import parse_slide_encoders
from pyutils.plan.analyses import ANALYSES, CheckResult
from pyutils.plan.checked import CheckedTables, CheckJob
from pyutils.plan.files import paths_to_survey
from pyutils.plan.inputs import ANNOTATED
from pyutils.plan.slide_encoders import slide_models
from pyutils.pooling.embedded import write_embedded
from pyutils.readers.star_counts import is_one_sample
from pyutils.run.checking import Checking
from pyutils.task.command import Staged
from pyutils.task.files import sha256
from pyutils.task.records import write_record


def run_check(job: CheckJob, staged: Staged, listed: Staged, out: Path) -> None:
    """`staged` has the tables, and `listed` the files of those that stand for many, one list after the other."""
    files, remaining = dict(zip(job.paths, staged, strict=True)), iter(listed)
    by_table = {name: list(islice(remaining, len(json.loads(files[name].read_bytes())))) for name in job.listed}
    write_record(out / "checked.json", check_tables(files, by_table, job, out / "tables"))


def check_tables(
    files: Mapping[str, Path], listed: Mapping[str, Sequence[Path]], job: CheckJob, folder: Path
) -> CheckedTables:
    """With every problem. Unless there is one, the checked tables are stored in `folder`.

    `listed` has the files of each parameter that stands for many, and those of gene panels.
    """
    encoders, slide_encoders, results = [], [], []
    inputs = _read(dict(files), listed, job)
    with inputs.checking():
        encoders = parse_encoders(job.encoders)
    with inputs.checking():
        slide_encoders = parse_slide_encoders(job.slide_encoders, allow_remote_code=job.allow_remote_code)
    checking = Checking(files, listed, inputs, encoders, job.analyses, folder)
    for analysis in ANALYSES:
        with inputs.checking():
            results.append(analysis.check(checking))
    if not inputs.problems:
        store_inputs(inputs, folder)
        if inputs.embeddings:
            write_embedded(inputs.embeddings.values(), inputs.slides, folder / "embedded")
    for name in (name for name in ANNOTATED if listed.get(name)):
        inputs.digests[name] = {"file": f"{len(listed[name])} annotated slides", "sha256": sha256(*listed[name])}
    encoding = encoders if any(row.slide for row in inputs.rows) else []
    models = [*encoding, *slide_models(slide_encoders, encoders, inputs.rows), *checking.needed]
    checked = CheckedTables(
        problems=inputs.problems,
        warnings=inputs.warnings,
        notes=inputs.notes,
        rows=inputs.rows,
        embedded=sorted(inputs.embeddings),
        encoders=encoders,
        slide_encoders=slide_encoders,
        models=list({model.name: model for model in models}.values()),
        targets=inputs.targets,
        expression_scale=inputs.expression_scale,
        digests=inputs.digests,
        images=checking.images,
        analyses=[cast(CheckResult, result) for result in results if result],
    )
    checked.paths = paths_to_survey(checked)
    return checked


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
        splits=job.splits,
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
