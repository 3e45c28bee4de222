"""Assemble the page from the run's tables."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from importlib import resources
from pathlib import Path

import jinja2

from pyutils.display.drawing import Drawn, write_figures
from pyutils.display.formats import FILTERS
from pyutils.display.section import Handed
from pyutils.report.methods import pretraining_notes, write_methods
from pyutils.report.rna import rna_section
from pyutils.report.sections import SECTIONS
from pyutils.report.sharing import for_sharing, is_shared
from pyutils.report.slides import write_overlays, write_quality
from pyutils.tables.features import GRID, STEPS
from pyutils.tables.parquet import Kind, Row, stamp_of
from pyutils.tables.results import EXCLUSIONS, KNOWN, PATIENTS, PROGRAMMES, STATUS
from pyutils.task.files import write_text

MAX_BYTES = 24_000_000
# The shares of its photographs and long lists with which the page is tried, until it fits.
DETAIL = (1, 0.6, 0.4, 0.2, 0.1, 0)
# The folders of an absolute path or a URI, wherever it starts in a parameter's value.
FOLDERS = re.compile(r"(?<![\w./~-])(\w+://|~?/)[^,]*/(?=[^,])")


def write_report(run: Row, handed: Handed, measurements: Sequence[Path] = ()) -> None:
    """The page, and in `share/` its aggregates."""
    tables, pictures, simulated, out, views = handed.cohort, handed.pictures, handed.simulated, handed.out, handed.views

    def rows(kind: Kind, name: str) -> list[Row]:
        path = tables / f"{name}.parquet"
        return kind.read(path).to_pylist() if path.exists() else []

    status, patients = rows(STATUS, "status"), rows(PATIENTS, "patients")
    included = [patient for patient in patients if patient["included"]]
    left_out = [
        {"kind": "patient", "id": patient["patient_id"], "scope": "cohort", "reason": patient["reason"]}
        for patient in patients
        if not patient["included"]
    ]
    for section in SECTIONS:
        views[section] = section.read(replace(handed, analysis=section.name))
    left_out += [row._asdict() for section in SECTIONS for row in section.left_out(views[section])]
    page = {
        "run": run | {"parameters": _without_folders(run["parameters"])},
        "shared": False,
        "simulated": simulated,
        "status": status,
        "patients": patients,
        "included": included,
        "sites": Counter(patient["site"] for patient in included if patient["site"]).most_common(),
        "exclusions": _grouped(left_out + rows(EXCLUSIONS, "exclusions")),
        "programmes": rows(PROGRAMMES, "programmes"),
        "classes": PROGRAMMES.provenance(tables / "programmes.parquet")["classes"],
        "timed": PROGRAMMES.provenance(tables / "programmes.parquet").get("survival", []),
        "known": list(dict.fromkeys(row["name"] for row in rows(KNOWN, "known"))),
        "prognostic": _survival_covariates(tables / "survival_covariates.parquet"),
        "rna": rna_section(tables),
        "sections": SECTIONS,
        **{section.name: views[section] for section in SECTIONS},
        "unshown": [figure for section in SECTIONS for figure in section.unshown(views[section])],
        "steps": rows(STEPS, "steps"),
        "pictures": write_overlays(status, pictures, out / "slides" / "overlays"),
        "overlays": [slide["slide_id"] for slide in status if slide["slide_id"] in pictures],
        "quality": write_quality(list(measurements), out / "slides" / "quality.parquet", simulated=simulated),
        "masked": sum(bool(GRID.provenance(own[0])["slide"]["mask_sha256"]) for _, own in pictures.values() if own),
        "pretraining": pretraining_notes(run, included),
    }
    # The warnings about one target start with that word.
    page["of_targets"] = [warning for warning in run["warnings"] if warning.startswith("Target ")]
    page["of_all"] = [warning for warning in run["warnings"] if warning not in page["of_targets"]] + page["pretraining"]
    page["methods"] = write_methods(page)
    for folder, version in ((out, page), (out / "share", for_sharing(page, handed.memo))):
        write_text(folder / "methods.txt", version["methods"].text)
        write_text(folder / "report.html", _render(version, folder / "figures"))


def _survival_covariates(path: Path) -> list[str]:
    columns = stamp_of(path)["columns"] if path.exists() else []
    return list(dict.fromkeys(name.partition("=")[0] for name in columns))


def _without_folders(parameters: Row) -> Row:
    """`pipeline_info/` has the paths."""
    return {name: FOLDERS.sub("…/", own) if isinstance(own, str) else own for name, own in parameters.items()}


def _render(page: Row, figures: Path) -> str:
    """Every figure that the page shows is also written as files."""
    shown: list[Drawn] = [*page.get("unshown", ())]

    def show(figure: Drawn) -> str:
        assert is_shared(figure) or not page["shared"], f"{figure.name} is not one of its section's aggregates"
        shown.append(figure)
        return figure.uri

    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_template),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["unfiled"] = page.get("unfiled", str)
    environment.filters |= FILTERS | {"shown": show}
    template = environment.get_template("page.html")
    for detail in DETAIL:
        text = template.render(page, detail=detail)
        if len(text.encode()) <= MAX_BYTES:
            break
    for name, file in write_figures(shown, figures).items():
        text = text.replace(f"figures/{name}.svg", f"figures/{file}.svg")
    return text


def _template(name: str) -> str:
    """`atlas/genes.html` is the atlas's own, and a name with no folder is the page's."""
    analysis, _, file = name.rpartition("/")
    packages = {"": __package__} | {section.name: section.package for section in SECTIONS}
    return (resources.files(packages[analysis]) / file).read_text("utf-8")


def _grouped(exclusions: list[Row]) -> list[Row]:
    ids = defaultdict(list)
    for row in exclusions:
        ids[row["kind"], row["scope"], row["reason"]].append(row["id"])
    return [
        {"kind": kind, "scope": scope, "reason": why, "ids": found, "count": len(found)}
        for (kind, scope, why), found in ids.items()
    ]
