"""Assemble the page, and the one in `share/`, which is given only what is named here or by a section."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from importlib import resources
from pathlib import Path
from types import SimpleNamespace

import jinja2

from pyutils.display.drawing import Drawn, write_figures
from pyutils.display.formats import FILTERS
from pyutils.display.references import TRIPOD, Methods
from pyutils.display.section import Handed, Sheet
from pyutils.display.sharing import GROUPED, Safe, each, only
from pyutils.pooling.distribution import CAUTIONS
from pyutils.report.checklist import HEADINGS, Answer, checklist
from pyutils.report.cohort import Cohort, read_cohort, share_cohort
from pyutils.report.flow import FLOW, flow_figures
from pyutils.report.methods import describe_inputs, facts_of, pretraining_notes
from pyutils.report.record import RunRecord
from pyutils.report.rna import Rna, read_rna
from pyutils.report.sections import SECTIONS
from pyutils.report.slides import Slides, read_slides, share_slides
from pyutils.report.table_one import TABLE_ONE, Characteristic, TableOne, as_printed, characteristics, of_training
from pyutils.report.workbook import text_sheet, write_workbook
from pyutils.tables.results import write_with_tsv
from pyutils.task.files import write_text

MAX_BYTES = 24_000_000
# The shares of its photographs and long lists with which the page is tried, until it fits.
DETAIL = (1, 0.6, 0.4, 0.2, 0.1, 0)
# The folders of an absolute path or a URI, wherever it starts in a parameter's value.
FOLDERS = re.compile(r"(?<![\w./~-])(\w+://|~?/)[^,]*/(?=[^,])")

# The parameters that `share/` shows besides numbers. Any other may name a file, a folder, an account or a patient.
SHARED_PARAMETERS = """analyses sections expression_scale repeated_samples tissue_mask segmenter precision resampling
    pooling magnifications tile_budgets spots_hold_out known genes censoring survival survival_covariates subtype
    adjust_for atlas_overlap_rule atlas_ordering label gecko_methods gecko_keep_ablation gecko_lead gecko_folds
    gecko_probe"""
SHARED_OF_ENCODER = "name source weights_sha256 tile_px tile_mpp licence pretrained_on_tcga over"
SHARED_FIGURES = {GROUPED, FLOW}.union(*(section.aggregates for section in SECTIONS))
UNLIKE = "Some patients' hospitals or features are unlike those that the saved models were fitted on."


@dataclass(frozen=True, kw_only=True)
class Page:
    """The templates have each of these, and each section's view."""

    run: RunRecord
    simulated: bool
    cohort: Cohort
    slides: Slides
    rna: Rna | None
    methods: Methods
    table_one: TableOne
    flows: Sequence[Drawn]
    checklist: Sequence[Answer]  # only if an analysis answers it, as one that predicts does
    ran: Collection[str]  # the analyses
    of_all: Sequence[str]  # warnings
    of_targets: Sequence[str]


def write_report(run: RunRecord, handed: Handed, measurements: Sequence[Path] = ()) -> None:
    views, run = handed.views, _without_folders(run)
    for section in SECTIONS:
        views[section] = section.read(replace(handed, analysis=section.name))
    rows = [
        *of_training(handed.files["training"]),
        *characteristics({path.stem: path for path in handed.cohort.glob("*.parquet")}),
    ]
    write_with_tsv(TABLE_ONE, handed.out / "cohort" / "table_one.parquet", rows, {"simulated": handed.simulated})
    page = _assembled(run, handed, measurements, as_printed(rows))
    unshown = [figure for section in SECTIONS for figure in section.unshown(views[section])]
    whole = SimpleNamespace(**vars(page), **{section.name: views[section] for section in SECTIONS})
    _write(whole, run, handed.out, unshown=unshown, shared=False)
    _write(_for_sharing(page, handed, rows), run, handed.out / "share", shared=True)
    of_analyses = [sheet for section in SECTIONS for sheet in section.sheets(replace(handed, analysis=section.name))]
    write_workbook(handed.out / "supplement.xlsx", [*_sheets(page), *of_analyses])


def _sheets(page: Page) -> Iterator[Sheet]:
    simulated = " All data were simulated." * page.simulated
    yield text_sheet(
        "Cohort", f"The patients' characteristics.{simulated}", page.table_one.headings, page.table_one.lines
    )
    left_out = Counter[tuple[str, str, str]]()
    for group in page.cohort.exclusions:
        left_out[group.without_reason] += len(group.ids)
    lines = [(*key, size) for key, size in left_out.items()]
    yield text_sheet("Left out", "What was left out, and of what.", ("What", "From", "Why", "Count"), lines)
    genes = [
        (row.target, gene, gene not in row.missing)
        for row in page.cohort.programmes
        if row.included
        for gene in (*row.found, *row.missing)
    ]
    yield text_sheet("Programmes", "The genes of each programme.", ("Programme", "Gene", "Used"), genes)
    yield text_sheet("TRIPOD+AI", f"The checklist, in other words, of {TRIPOD}", HEADINGS, page.checklist)


def _without_folders(run: RunRecord) -> RunRecord:
    """`pipeline_info/` has the paths."""
    parameters = dict(run.parameters)
    if isinstance(named := parameters.get("input"), dict):
        parameters["input"] = ", ".join(f"{encoder}: {path}" for encoder, path in named.items())
    texts = {name: FOLDERS.sub("…/", value) for name, value in parameters.items() if isinstance(value, str)}
    return replace(run, parameters=parameters | texts)


def _assembled(run: RunRecord, handed: Handed, measurements: Sequence[Path], table_one: TableOne) -> Page:
    views, methods = handed.views, Methods()
    cohort = read_cohort(handed.cohort, [row for section in SECTIONS for row in section.left_out(views[section])])
    slides, rna, facts = read_slides(handed, measurements), read_rna(handed.cohort), facts_of(run, cohort)
    paragraphs = [
        describe_inputs(run, cohort, slides, rna, methods, simulated=handed.simulated),
        *(section.describe(views[section], facts, methods) for section in SECTIONS),
    ]
    methods.paragraphs += filter(None, map(" ".join, paragraphs))
    answers = [answer for section in SECTIONS for answer in section.answers(views[section], facts)]
    # The warnings about one target start with that word.
    of_targets = [warning for warning in run.warnings if warning.startswith("Target ")]
    return Page(
        run=run,
        simulated=handed.simulated,
        cohort=cohort,
        slides=slides,
        rna=rna,
        methods=methods,
        table_one=table_one,
        flows=list(flow_figures(cohort, slides.counts)),
        checklist=checklist(run, cohort, slides, answers) if answers else [],
        ran={section.name for section in SECTIONS if handed.files_of(section.name)},
        of_all=[warning for warning in run.warnings if warning not in of_targets] + pretraining_notes(run, cohort),
        of_targets=of_targets,
    )


def _for_sharing(page: Page, handed: Handed, rows: Sequence[Characteristic]) -> Safe:
    run = page.run
    cautions = [caution for caution in CAUTIONS if any(warning.endswith(caution) for warning in run.warnings)]
    parameters = {
        name: value if not value or isinstance(value, int | float) or name in SHARED_PARAMETERS.split() else "(given)"
        for name, value in run.parameters.items()
    }
    return only(
        page,
        "simulated methods checklist ran",
        table_one=as_printed(rows, shared=True),
        flows=list(flow_figures(page.cohort, page.slides.counts, shared=True)),
        run=only(
            run,
            "given skipped expression_scale imported shipped_concepts versions",
            parameters=parameters,
            inputs={},
            encoders=each(run.encoders, SHARED_OF_ENCODER),
            slide_encoders=each(run.slide_encoders, SHARED_OF_ENCODER),
        ),
        cohort=share_cohort(page.cohort),
        slides=share_slides(page.slides),
        rna=page.rna and only(page.rna, "samples counted controlled follows following"),
        of_all=[f"{UNLIKE} {caution}" for caution in cautions] + pretraining_notes(run, page.cohort),
        of_targets=[],
        withheld=len(run.warnings),
        **{section.name: section.share(handed.views[section], handed.memo) for section in SECTIONS},
    )


def _write(page: SimpleNamespace, run: RunRecord, out: Path, *, shared: bool, unshown: Iterable[Drawn] = ()) -> None:
    """Every figure that the page shows is also written as files."""
    figures, files = list(unshown), sorted((table["file"] for table in run.inputs.values()), key=len, reverse=True)
    from_file = re.compile(rf"(^|from |and )({'|'.join(map(re.escape, files))})(?=$| alone| and )")

    def shown(figure: Drawn) -> str:
        assert figure.parts[0] in SHARED_FIGURES or not shared, f"{figure.name} is not among its section's aggregates"
        figures.append(figure)
        return figure.uri

    def unfiled(source: str) -> str:
        return from_file.sub(r"\1a table of covariates", source) if shared else source

    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_template),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= FILTERS | {"shown": shown, "unfiled": unfiled}
    environment.globals["tripod"] = TRIPOD
    template = environment.get_template("page.html")
    for detail in DETAIL:
        text = template.render(vars(page), run=vars(page.run), sections=SECTIONS, shared=shared, detail=detail)
        if len(text.encode()) <= MAX_BYTES:
            break
    for name, file in write_figures(figures, out / "figures").items():
        text = text.replace(f"figures/{name}.svg", f"figures/{file}.svg")
    write_text(out / "methods.txt", page.methods.text)
    write_text(out / "report.html", text)


def _template(name: str) -> str:
    """`atlas/genes.html` is that section's, and a name with no folder is the page's."""
    analysis, _, file = name.rpartition("/")
    packages = {"": __package__} | {section.name: section.package for section in SECTIONS}
    return (resources.files(packages[analysis]) / file).read_text("utf-8")
