"""Assemble the page from the run's tables."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from importlib import resources
from pathlib import Path

import jinja2

from pyutils.report.atlas import atlas_section
from pyutils.report.benchmark import benchmark_section
from pyutils.report.drawing import Drawn
from pyutils.report.formats import FILTERS
from pyutils.report.gecko import gecko_section
from pyutils.report.methods import pretraining_notes, write_methods
from pyutils.report.slides import Pictures, slide_pictures, write_overlays, write_quality
from pyutils.tables.atlas import PROTOTYPES
from pyutils.tables.benchmark import read_findings
from pyutils.tables.features import GRID, STEPS
from pyutils.tables.gecko import CHART_CONCEPTS
from pyutils.tables.parquet import Kind, Row
from pyutils.tables.results import CONTROLS, EXCLUSIONS, PATIENTS, PROGRAMMES, STATUS
from pyutils.task.files import write_text

MAX_BYTES = 24_000_000
# The shares of its photographs and long lists with which the page is tried, until it fits.
DETAIL = (1, 0.6, 0.4, 0.2, 0.1, 0)


def write_report(
    *, run: Row, tables: Path, tilings: list[Path], analyses: list[Path], out: Path, measurements: Sequence[Path] = ()
) -> None:
    """`tables` holds the Parquet files under their published names. The others are the outputs of tasks."""

    def rows(kind: Kind, name: str) -> list[Row]:
        path = tables / f"{name}.parquet"
        return kind.read(path).to_pylist() if path.exists() else []

    status, patients = rows(STATUS, "status"), rows(PATIENTS, "patients")
    simulated = STATUS.provenance(tables / "status.parquet")["simulated"]
    included = [patient for patient in patients if patient["included"]]
    left_out = [
        {"kind": "patient", "id": patient["patient_id"], "scope": "cohort", "reason": patient["reason"]}
        for patient in patients
        if not patient["included"]
    ]
    pictures = slide_pictures(tilings)
    atlases, gecko = _analyses(analyses, pictures, out)
    left_out += [row | {"scope": f"{row['scope']} ({a['encoder']})"} for a in atlases for row in a["exclusions"]]
    left_out += [row | {"scope": f"{row['scope']} (GECKO)"} for row in (gecko["exclusions"] if gecko else [])]
    page = {
        "run": run,
        "simulated": simulated,
        "status": status,
        "patients": patients,
        "included": included,
        "sites": Counter(patient["site"] for patient in included if patient["site"]).most_common(),
        "exclusions": _grouped(left_out + rows(EXCLUSIONS, "exclusions")),
        "programmes": rows(PROGRAMMES, "programmes"),
        "classes": PROGRAMMES.provenance(tables / "programmes.parquet")["classes"],
        "benchmark": benchmark_section(read_findings(tables), rows(CONTROLS, "controls"), simulated=simulated),
        "atlases": atlases,
        "gecko": gecko,
        "steps": rows(STEPS, "steps"),
        "pictures": write_overlays(status, pictures, out / "slides" / "overlays"),
        "quality": write_quality(list(measurements), out / "slides" / "quality.parquet", simulated=simulated),
        "masked": sum(bool(GRID.provenance(own[0])["slide"]["mask_sha256"]) for _, own in pictures.values() if own),
        "pretraining": pretraining_notes(run, included),
    }
    page["methods"] = write_methods(page)
    write_text(out / "methods.txt", page["methods"].text)
    write_text(out / "report.html", _render(page, out / "figures"))


def _render(page: Row, figures: Path) -> str:
    """Every figure that the page shows is also written as files."""
    shown: dict[str, Drawn] = {}
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(lambda name: (resources.files("pyutils.report") / name).read_text("utf-8")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= FILTERS | {"shown": lambda figure: shown.setdefault(figure.name, figure).uri}
    template = environment.get_template("page.html")
    for detail in DETAIL:
        text = template.render(page, detail=detail)
        if len(text.encode()) <= MAX_BYTES:
            break
    for figure in shown.values():
        figure.write(figures)
    return text


def _grouped(exclusions: list[Row]) -> list[Row]:
    ids = defaultdict(list)
    for row in exclusions:
        ids[row["kind"], row["scope"], row["reason"]].append(row["id"])
    return [{"kind": kind, "scope": scope, "reason": why, "ids": found} for (kind, scope, why), found in ids.items()]


def _analyses(paths: list[Path], pictures: Pictures, out: Path) -> tuple[list[Row], Row | None]:
    """Each task's output is known by what it holds."""
    tiles = {
        PROTOTYPES.provenance(file)["features"]: path for path in paths for file in path.glob("prototypes.parquet")
    }
    concepts = {CHART_CONCEPTS.provenance(path)["features"]: path for path in paths if path.is_file()}
    strips = {file.stem: file for path in paths if path.name == "top_tiles" for file in path.glob("*.jpg")}
    atlases = [
        atlas_section(path, tiles.get(path.name), concepts.get(path.name))
        for path in sorted(paths, key=lambda path: path.name)
        if (path / "charts.parquet").exists()
    ]
    findings = next((path for path in paths if (path / "metrics.parquet").exists()), None)
    return atlases, gecko_section(findings, strips, pictures, out / "gecko" / "attention") if findings else None
