"""The benchmark, tissue types and the atlas on embeddings or features, by the pipeline's own plan and steps."""

import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from threadpoolctl import threadpool_limits
from tqdm.auto import tqdm

from histosignal.frames import Features, File, GeneSets, Matrix, as_parameter, sites_by_patient
from histosignal.paths import checked, request_for
from histosignal.results import Results
from histosignal.study import run_jobs
from pyutils.plan.inputs import plan_inputs
from pyutils.plan.jobs import Jobs
from pyutils.plan.run import plan_run
from pyutils.run.analysis import CohortPlan
from pyutils.task.errors import InputError

# These need a slide's pixels, a network, a download, or files that only the pipeline keeps.
PIPELINE_ONLY = {"concepts", "abmil", "slide_encoders", "magnifications", "export_h5", "reuse", "analyses"}
PIPELINE_ONLY |= {
    "check_only",
    "download_only",
    "simulate_patients",
    "fetch_gb",
    "fetch_tasks",
    "fetch_timeout",
    "gdc_url",
}


def benchmark(
    embeddings: Features | None = None,
    *,
    predictions: pd.DataFrame | File | None = None,
    known: Sequence[str] = (),
    expression: Matrix | File | None = None,
    programmes: GeneSets | None = None,
    clinical: pd.DataFrame | File | None = None,
    targets: Sequence[str] = (),
    mutations: pd.DataFrame | File | None = None,
    genes: Sequence[str] = (),
    controls: pd.DataFrame | File | None = None,
    sites: pd.Series | None = None,
    apply: Results | File | None = None,
    censoring: Sequence[str] = (),
    expression_scale: str | None = None,
    permutations: int | None = None,
    folds: int | None = None,
    seed: int | None = None,
    outdir: File | None = None,
    tissues: bool = True,
    tissue_types: pd.DataFrame | File | None = None,
    **parameters: object,
) -> Results:
    """Do the embeddings predict each target, and better than the controls and the hospital?

    `embeddings` is a frame or AnnData, a file of one, or a folder of feature files; or several of those by their
    encoders' names, such as `{"uni": a, "conch": b}`. Every frame is indexed by patient, and a patient's rows are
    averaged. `controls` is as `--covariates`. `sites` defaults to an AnnData's `obs["site"]`, or to TCGA barcodes. With
    `apply`, the models of those results predict, and nothing is fitted. Another tool's `predictions` can take the place
    of the embeddings. Feature files are also split into tissue types, as by the function `tissues`, unless the argument
    of that name is false.

    Any other of the pipeline's `parameters`, such as `min_gene_share`, goes by its name there, and all have its
    defaults. Raises `InputError` with every problem of the inputs.
    """
    if all(source is None for source in (apply, expression, mutations, predictions)) and not len(targets):
        raise InputError(
            "There is nothing to predict. Give expression, mutations, or clinical and its columns as targets."
        )
    values: dict[str, object] = {
        "input": embeddings,
        "expression": expression,
        "programmes": programmes,
        "clinical": clinical,
    }
    values |= {"targets": targets, "mutations": mutations, "genes": genes, "covariates": controls, "apply": apply}
    values |= {"censoring": censoring, "expression_scale": expression_scale, "permutations": permutations}
    values |= {"predictions": predictions, "known": known, "tissue_types": tissue_types}
    analyses = ["benchmark", *["tissues"] * (tissues and embeddings is not None)]
    return _study(analyses, _merged(values | {"folds": folds, "seed": seed}, parameters), sites, outdir)


def tissues(
    features: File | Mapping[str, File],
    *,
    tissue_types: pd.DataFrame | File | None = None,
    sites: pd.Series | None = None,
    apply: Results | File | None = None,
    outdir: File | None = None,
    **parameters: object,
) -> Results:
    """Give each tile of a folder of feature files a tissue type. No target is needed.

    `tissue_types` names them, by a table of example tiles or a folder of QuPath annotations. Other arguments are as in
    `benchmark`. The tables are named like `tissues/uni/shares`.
    """
    results = _study(
        ["tissues"],
        _merged({"input": features, "tissue_types": tissue_types, "apply": apply}, parameters),
        sites,
        outdir,
    )
    if not any(name.startswith("tissues/") for name in results.tables):
        raise InputError("features: the slides have too few tiles to find types in. Give the features of their tiles.")
    return results


def atlas(
    embeddings: Features,
    *,
    expression: Matrix | File | None = None,
    gene_sets: GeneSets | None = None,
    clinical: pd.DataFrame | File | None = None,
    controls: pd.DataFrame | File | None = None,
    sites: pd.Series | None = None,
    apply: Results | File | None = None,
    survival: Sequence[str] = (),
    censoring: Sequence[str] = (),
    adjust_for: Sequence[str] = (),
    expression_scale: str | None = None,
    charts: int | None = None,
    min_chart: int | None = None,
    genes: int | None = None,
    permutations: int | None = None,
    bootstraps: int | None = None,
    seed: int | None = None,
    outdir: File | None = None,
    **parameters: object,
) -> Results:
    """Group the patients by morphology, and find the genes, traits and survival that follow it.

    Arguments are as in `benchmark`. `charts`, `min_chart`, `genes` and `permutations` are the pipeline's `--atlas_…`.
    The tables are named like `atlas/embeddings/gene_summary`.
    """
    values: dict[str, object] = {
        "input": embeddings,
        "expression": expression,
        "gene_sets": gene_sets,
        "clinical": clinical,
    }
    values |= {"covariates": controls, "apply": apply, "survival": survival, "censoring": censoring}
    values |= {"adjust_for": adjust_for, "expression_scale": expression_scale, "bootstraps": bootstraps, "seed": seed}
    prefixed = {"charts": charts, "min_chart": min_chart, "genes": genes, "permutations": permutations}
    values |= {f"atlas_{name}": value for name, value in prefixed.items()}
    results = _study(["atlas"], _merged(values, parameters), sites, outdir)
    for name in (name for name in results.tables if name.endswith("/notes")):
        for reason in results.table(name).query("what == 'the atlas'")["reason"]:
            raise InputError(f"No atlas can be built: {reason}.")
    return results


def _merged(arguments: Mapping[str, object], parameters: Mapping[str, object]) -> dict[str, object]:
    """Both are by the pipeline's names. A parameter stands for the argument that has another name here."""
    values = {name: value for name, value in arguments.items() if value is not None}
    if twice := sorted(name for name, value in parameters.items() if value is not None and name in values):
        raise InputError(f"{', '.join(twice)}: this was given twice, under its name here and the pipeline's. Keep one.")
    return {**parameters, **values}


def _study(
    analyses: list[str], arguments: Mapping[str, object], sites: pd.Series | None, outdir: File | None
) -> Results:
    if outdir and any(Path(outdir).glob("*")):
        raise InputError(f"outdir: {outdir} is not empty, and two analyses would be mixed. Give a new folder.")
    scratch = TemporaryDirectory(prefix="histosignal-")
    work, out = Path(scratch.name) / "work", Path(scratch.name) / "results"
    work.mkdir()
    # As in conf/base.config. The steps run their own threads, and a library's would spin while they wait for a core.
    with threadpool_limits(1), tqdm(desc="Reading the tables", unit="step") as progress:

        def starting(step: str) -> None:
            progress.update()
            progress.set_description(step)

        cohort, jobs = _planned(analyses, arguments, sites_by_patient(sites), work, out)
        draw_report = run_jobs(cohort, jobs, work, out, starting)
        starting(analyses[0].capitalize())
    results = Results(out, scratch, cache(threadpool_limits.wrap(1)(draw_report)))
    # Only a whole run reaches `outdir`.
    return Results(Path(shutil.copytree(results, outdir, dirs_exist_ok=True)).absolute()) if outdir else results


def _planned(
    analyses: list[str],
    arguments: Mapping[str, object],
    sites: Mapping[str, str],
    work: Path,
    out: Path,
) -> tuple[CohortPlan, Jobs]:
    values = {name: as_parameter(name, value, work) for name, value in arguments.items() if value is not None}
    values = {name: value for name, value in values.items() if value != []}
    if names := sorted(PIPELINE_ONLY.intersection(values)):
        raise InputError(f"{', '.join(names)}: only the pipeline does this. Leave it out, or use `histosignal run`.")
    values = {**values, "outdir": str(out), **({} if "apply" in values else {"analyses": ",".join(analyses)})}
    chosen = plan_inputs(replace(request_for(values, Path.cwd()), applied=analyses))
    if chosen.gene_set_collection:
        raise InputError(
            f"gene_sets: there is no file '{chosen.gene_set_collection}'. Give a GMT file or a dictionary."
        )
    if chosen.check:
        chosen.check = replace(chosen.check, slides=replace(chosen.check.slides, sites=sites))
    training = [Path(files[0]) for files in chosen.saved.training.values()]
    tables, answers = checked(chosen, Path.cwd(), work)
    plan = plan_run(chosen, tables, answers, training=training)
    if problems := plan.cohort.problems or (plan.jobs and plan.jobs.problems):
        raise InputError(*problems)
    if not plan.jobs or plan.cohort.spots or any(batch.detections for batch in plan.cohort.batches):
        raise InputError(
            "embeddings: only the pipeline reads slides, images, detections and spots. Use `histosignal run`."
        )
    for note in tables.notes:
        tqdm.write(note, file=sys.stderr)
    return plan.cohort, plan.jobs
