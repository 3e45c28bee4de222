"""Assemble the page from the run's tables."""

from collections import Counter, defaultdict
from importlib import resources
from pathlib import Path
from typing import Any

import jinja2

from pyutils.report.atlas import atlas_section
from pyutils.report.benchmark import benchmark_section
from pyutils.report.drawing import data_uri
from pyutils.report.gecko import gecko_section
from pyutils.report.overlays import as_jpeg, overlay
from pyutils.tables.atlas import PROTOTYPES
from pyutils.tables.benchmark import read_findings
from pyutils.tables.features import GRID, STEPS
from pyutils.tables.gecko import CHART_CONCEPTS
from pyutils.tables.parquet import Kind
from pyutils.tables.results import CONTROLS, EXCLUSIONS, PATIENTS, PROGRAMMES, STATUS
from pyutils.task.errors import examples
from pyutils.task.files import write_text, written_whole

# Keeps the page small; every slide's overlay is written as a file.
MAX_PICTURES, PICTURE_PX = 120, 480

Row = dict[str, Any]
# Each slide's thumbnail and grids.
Pictures = dict[str, tuple[Path, list[Path]]]


def write_report(*, run: Row, tables: Path, tilings: list[Path], analyses: list[Path], out: Path) -> None:
    """`tables` holds the Parquet files under their published names. The others are the output folders of tasks."""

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
    pictures = _slide_pictures(tilings)
    atlases, gecko = _analyses(analyses, pictures, out)
    left_out += [row | {"scope": f"{row['scope']} ({a['encoder']})"} for a in atlases for row in a["exclusions"]]
    left_out += [row | {"scope": f"{row['scope']} (GECKO)"} for row in (gecko["exclusions"] if gecko else [])]
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(lambda name: (resources.files("pyutils.report") / name).read_text("utf-8")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "examples": examples,
        "rho": _rho,
        "p": _p,
        "count": _count,
        "share": _share,
        "uri": data_uri,
    }
    page = environment.get_template("page.html").render(
        run=run,
        simulated=simulated,
        status=status,
        patients=patients,
        included=included,
        sites=Counter(patient["site"] for patient in included if patient["site"]).most_common(),
        exclusions=_grouped(left_out + rows(EXCLUSIONS, "exclusions")),
        programmes=rows(PROGRAMMES, "programmes"),
        classes=PROGRAMMES.provenance(tables / "programmes.parquet")["classes"],
        benchmark=benchmark_section(read_findings(tables), rows(CONTROLS, "controls"), simulated=simulated),
        atlases=atlases,
        gecko=gecko,
        steps=rows(STEPS, "steps"),
        pictures=_overlays(status, pictures, out / "slides" / "overlays"),
    )
    write_text(out / "report.html", page)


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


def _slide_pictures(tilings: list[Path]) -> Pictures:
    grids = defaultdict(list)
    for folder in tilings:
        for path in folder.glob("grids/*.parquet"):
            grids[path.stem].append(path)
    return {path.stem: (path, grids[path.stem]) for folder in tilings for path in folder.glob("thumbnails/*.jpg")}


def _overlays(status: list[Row], drawn: Pictures, overlays: Path) -> list[Row]:
    """Draw every slide with its smallest tiles. The page gets those that need a look first."""
    pictures: list[Row] = []
    for slide in sorted(status, key=lambda row: (row["status"] == "ok", not row["warning"], row["slide_id"])):
        if slide["slide_id"] in drawn:
            thumbnail, grids = drawn[slide["slide_id"]]
            grid = min(grids, key=lambda path: GRID.provenance(path)["recipe"]["tile_um"], default=None)
            image = overlay(thumbnail, grid)
            with written_whole(overlays / thumbnail.name) as partial:
                partial.write_bytes(as_jpeg(image))
            if len(pictures) < MAX_PICTURES:
                pictures.append(slide | {"uri": data_uri(as_jpeg(image, longest_px=PICTURE_PX), "image/jpeg")})
    return pictures


def _rho(value: float | None) -> str:
    return "" if value is None else f"{value:z.2f}".replace("-", "\N{MINUS SIGN}")


def _p(value: float | None, at_floor: bool = False, equals: str = "") -> str:
    return "" if value is None else f"{'≤ ' if at_floor else equals}{value:.2g}"


def _count(value: float | None) -> str:
    return "" if value is None else f"{value:,.0f}"


def _share(value: float | None, digits: int = 0) -> str:
    return "" if value is None else f"{value:.{digits}%}"
