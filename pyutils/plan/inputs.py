"""The first part of the plan, from the parameters alone: which analyses run, and which tables are read."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import cast

from pydantic import JsonValue

from pyutils.cohort.options import TargetOptions
from pyutils.plan.analyses import ANALYSES, CheckSettings, at_work, saved_by, why_skipped
from pyutils.plan.applying import finished_run, inherited, other_recipe
from pyutils.plan.checked import CheckJob
from pyutils.plan.options import completed, conflicts
from pyutils.plan.places import Listing, Seen, SeenResults
from pyutils.run.names import PARAMETERS, by_name, changed, from_names
from pyutils.run.parameters import Parameters
from pyutils.run.saved import Saved
from pyutils.tables.names import FEATURES, NAMED_INPUT, PICTURES, SAFE_NAME, SLIDES
from pyutils.task.errors import InputError
from pyutils.task.records import write_record

# The parameters that may name a file, a folder or a glob.
LISTABLE = ("input", "expression", "mutations", "predictions", "tissue_types", "concepts")
# The workflow says what is at these, which the schema marks for it.
SURVEYED = (*LISTABLE, "gene_sets", "apply")
# A table may be Parquet too, so that says nothing.
ONE_OF_MANY = tuple(suffix for suffix in (*SLIDES, *PICTURES, *FEATURES) if suffix != ".parquet")
TEXT_TABLE = r"(?i).*\.(tsv|txt|csv|sf|results)(\.gz)?"
MAF = r"(?i).*\.maf(\.gz)?"
# QuPath calls its zipped export S1.zip.
GEOJSON = r"(?i).*\.(geo)?json(\.gz)?|(?!.*\.([ct]sv|txt)\.zip).*\.zip"
PREDICTIONS = r"(?i).*\.([ct]sv(\.gz)?|parquet(\.gzip)?)"
# A study from cBioPortal keeps its gene panels beside its mutations.
STUDY_MUTATIONS, PANELS = r"(?!(https?|ftp):)(.*/|)data_mutations[^/]*", r"data_gene_(panel|matrix).*\.txt"
# These may be the annotations of some slides.
ANNOTATED = ("tissue_types", "concepts")
GLOB = re.compile(r"[*?\[{]")


@dataclass(frozen=True)
class Request:
    values: Mapping[str, JsonValue]  # of the parameters that the user set
    places: Mapping[str, Seen]  # what is at those of them that are SURVEYED, and at each such as `input.uni`
    project: str  # the pipeline's folder
    finished: SeenResults | None = None
    simulated: str = ""  # the folder of any simulated cohort
    refused: Sequence[str] = ()  # the parameters whose values the workflow did not accept
    problems: Sequence[str] = ()  # and why
    applied: Sequence[str] = tuple(analysis.name for analysis in ANALYSES)  # whose saved files --apply may use


@dataclass
class Chosen:
    """With no `check`, the problems are all that can be known."""

    problems: list[str]
    options: Parameters
    skipped: dict[str, str | None] = field(default_factory=dict)  # by analysis, why it does not run
    saved: Saved = field(default_factory=Saved)
    check: CheckJob | None = None
    listings: dict[str, Listing] = field(default_factory=dict)
    gene_set_collection: str | None = None  # to download
    gdc_sheet: bool = False  # whether the expression is a sample sheet, whose files may have to be fetched


def run_input_plan(request: Request, out: Path) -> None:
    write_record(out, plan_inputs(request))


def plan_inputs(request: Request) -> Chosen:
    options, saved = completed(from_names(request.values)), Saved()
    # A value that was refused is not also missing.
    stand_ins = {name: by_name(options)[name] or "refused" for name in request.refused if name in PARAMETERS}
    problems = [*request.problems, *conflicts(changed(options, stand_ins))]
    if options.files.apply and request.finished:
        try:
            finished = finished_run(options.files.apply, request.places["apply"], request.finished)
            saved = saved_by(finished, options.files.apply, request.applied)
        except InputError as error:
            return Chosen(problems + error.problems, options)
        options = inherited(options, finished)
        problems += other_recipe(options, finished)
    skipped = {analysis.name: why_skipped(analysis, options, saved) for analysis in ANALYSES}
    chosen = Chosen(problems, options, skipped, saved)
    paths = _paths(chosen, request)
    chosen.check = _check_job(chosen, paths) if paths else None
    return chosen


def _paths(chosen: Chosen, request: Request) -> dict[str, str]:
    """Of the tables to read. It adds the listings, the download and the problems that it meets to `chosen`."""
    options, files, places, simulated = chosen.options, chosen.options.files, request.places, request.simulated
    named = {NAMED_INPUT + name: path for name, path in files.named_inputs.items() if SAFE_NAME.fullmatch(name)}
    single = files.input if isinstance(files.input, str) else None
    paths = {
        **({"input": f"{simulated}/samplesheet.csv"} if simulated else {"input": single, **named}),
        "expression": f"{simulated}/expression.csv" if simulated else files.expression,
        "clinical": f"{simulated}/clinical.csv" if simulated else files.clinical,
        "covariates": files.covariates,
        "covariate_families": files.covariate_families,
        "fold_file": files.fold_file,
        "gene_map": files.gene_map,
    }
    for analysis in at_work(chosen.skipped, chosen.saved):
        paths |= analysis.tables(options, chosen.saved, project=request.project, simulated=simulated)

    # It may be a name in place of a file.
    collection = bool(re.fullmatch(r"\w[\w-]*", files.gene_sets or "")) and not places["gene_sets"].exists
    if files.gene_sets and not collection and (problem := places["gene_sets"].problem_as_file):
        chosen.problems.append(f"--gene_sets: '{files.gene_sets}' {problem}")
        paths.pop("gene_sets", None)
    # Not those of a simulated cohort, or that the pipeline brings.
    values = by_name(options) | named
    listable = {name: path for name in (*LISTABLE, *named) if (path := paths.get(name)) and path == values[name]}
    for name, text in listable.items():
        try:
            if listing := _listing(name, text, places[name]):
                chosen.listings[name] = listing
        except InputError as error:
            chosen.problems += error.problems
            del paths[name]
    if "mutations" not in chosen.listings and (study := re.fullmatch(STUDY_MUTATIONS, paths.get("mutations") or "")):
        paths["panels"], chosen.listings["panels"] = study[0], Listing(study[2], "*", PANELS)
    chosen.gdc_sheet = "expression" in chosen.listings and _is_sheet(files.expression or "", places["expression"])
    download = paths.pop("gene_sets", None) if collection else None
    chosen.gene_set_collection = None if chosen.problems else download
    return {name: path for name, path in paths.items() if path}


def _check_job(chosen: Chosen, paths: dict[str, str]) -> CheckJob:
    options, working = chosen.options, at_work(chosen.skipped, chosen.saved)
    settings = {analysis: record for analysis in working if (record := analysis.check_settings(options, paths))}
    has_targets = any(analysis.needs_targets for analysis in working)
    return CheckJob(
        tables=options.tables if has_targets else replace(options.tables, targets=()),
        slides=options.slides,
        targets=options.targets if has_targets else TargetOptions(),
        encoders=options.encoding.encoders,
        slide_encoders=options.encoding.slide_encoders or "",
        allow_remote_code=options.encoding.allow_remote_code,
        splits=any(analysis.takes_splits for analysis in settings),
        analyses=[cast(CheckSettings, record) for record in settings.values()],
        paths=paths,
        # Slides and features are opened later, batch by batch.
        listed=[name for name in paths if name in chosen.listings and name.partition(".")[0] != "input"],
    )


def _listing(name: str, text: str, place: Seen) -> Listing | None:
    """None unless the parameter stands for many files."""
    kinds = {"expression": TEXT_TABLE, "mutations": MAF, "predictions": PREDICTIONS}
    names = (kinds | dict.fromkeys(ANNOTATED, GEOJSON)).get(name, ".*")
    if not place.exists and (glob := GLOB.search(text)) and not re.match(r"(?i)(https?|ftp):", text):
        cut = text.rfind("/", 0, glob.start()) + 1
        return Listing(text[:cut], text[cut:], names)
    if place.problem:
        raise InputError(f"--{name}: '{text}' {place.problem}")
    if place.folder:
        return Listing(text, "**", names)
    # Concepts may be JSON of another kind.
    if (
        name in ANNOTATED
        and re.fullmatch(GEOJSON, text)
        and not (name == "concepts" and text.lower().endswith(".json"))
    ):
        return Listing(text.removesuffix(file := posixpath.basename(text)), "*", re.escape(file))
    if name not in ANNOTATED and text.lower().endswith(ONE_OF_MANY):
        raise InputError(
            f"--{name}: '{text}' is one file, as when the shell has expanded a glob. "
            "Put the glob in quotes, or give the folder."
        )
    if name == "expression" and _is_sheet(text, place):
        sheet = posixpath.basename(text)
        counts = rf"{re.escape(sheet)}|(?=.*star_gene_counts){TEXT_TABLE.removeprefix('(?i)')}"
        return Listing(text.removesuffix(sheet), "**", counts)
    return None


def _is_sheet(text: str, place: Seen) -> bool:
    return place.exists and not place.folder and "gdc_sample_sheet" in posixpath.basename(text).lower()
