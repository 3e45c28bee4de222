"""The first part of the plan, from the parameters alone: which analyses run, and which tables are read."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from pydantic import JsonValue

from pyutils.cohort.options import TargetOptions
from pyutils.gecko.settings import SHIPPED
from pyutils.plan.analyses import ANALYSES, at_work, saved_by, why_skipped
from pyutils.plan.findings import CheckJob
from pyutils.plan.names import PARAMETERS, by_name, changed, from_names
from pyutils.plan.options import completed, conflicts
from pyutils.plan.parameters import Parameters
from pyutils.plan.places import Listing, Seen, SeenResults
from pyutils.plan.saved import Saved, finished_run, inherited, other_recipe
from pyutils.tables.names import FEATURES, PICTURES, SLIDES
from pyutils.task.errors import InputError

# The parameters that may name a file, a folder, a glob or no file at all. The workflow says what is there.
AMBIGUOUS = ("input", "expression", "mutations", "predictions", "gene_sets", "concepts", "tissue_types", "apply")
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
    given: Mapping[str, JsonValue]  # the parameters that the user set, by name
    places: Mapping[str, Seen]  # what is at those of them that are AMBIGUOUS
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


def plan_inputs(request: Request) -> Chosen:
    options, saved = completed(from_names(request.given)), Saved()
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
    chosen = Chosen(problems, options, {own.name: why_skipped(own, options, saved) for own in ANALYSES}, saved)
    paths = _paths(chosen, request)
    working = {analysis.name for analysis in at_work(chosen.skipped, saved)}
    if "concepts" not in paths and "checkpoint" not in paths:
        working.discard("gecko")
    chosen.check = _check_job(options, working, paths) if paths else None
    return chosen


def _paths(chosen: Chosen, request: Request) -> dict[str, str]:
    """Of the tables to read. It adds the listings, the download and the problems that it meets to `chosen`."""
    options, files, places, simulated = chosen.options, chosen.options.files, request.places, request.simulated
    paths = {
        "input": f"{simulated}/samplesheet.csv" if simulated else files.input,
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
    listable = {} if simulated else {"input": files.input, "expression": files.expression}
    listable |= {
        "mutations": files.mutations,
        "predictions": files.predictions,
        "tissue_types": options.tissues.examples,
        "concepts": None if files.concepts in SHIPPED else files.concepts,
    }
    for name, text in listable.items():
        try:
            if text and name in paths and (listing := _listing(name, text, places[name])):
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


def _check_job(options: Parameters, working: set[str], paths: dict[str, str]) -> CheckJob:
    targets, encoding, benchmark = options.targets, options.encoding, "benchmark" in working
    columns = replace(
        options.atlas_columns, censoring=targets.censoring, survival_covariates=targets.survival_covariates
    )
    return CheckJob(
        options.tables if benchmark else replace(options.tables, targets=()),
        options.slides,
        targets if benchmark else TargetOptions(),
        encoding.encoders,
        encoding.slide_encoders or "",
        encoding.allow_remote_code,
        columns if "atlas" in working else None,
        options.atlas.min_chart if options.asks_for("atlas") else 0,
        options.gecko_choices if "gecko" in working else None,
        paths,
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
