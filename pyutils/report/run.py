"""The last step: join what was made in parts, and write the report, the exports and the record of the run."""

import platform
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from importlib import metadata
from pathlib import Path

from pyutils.atlas.prototypes import join_prototypes
from pyutils.atlas.tables import ATLAS_TABLES
from pyutils.export.patients import write_anndata
from pyutils.gecko.charts import chart_concepts
from pyutils.gecko.tables import GECKO_TABLES
from pyutils.report.handover import Named, files_of
from pyutils.report.models import write_models
from pyutils.report.page import write_report
from pyutils.report.record import RunRecord
from pyutils.spatial.run import run_conclusions as conclude_spots
from pyutils.store.memo import Memo
from pyutils.tables.features import STEPS
from pyutils.tables.parquet import Row
from pyutils.tables.results import CHART_CONCEPTS, write_with_tsv
from pyutils.task.files import write_json


def run_report(
    record: RunRecord,
    named: Sequence[Named],
    *,
    tables: Path,
    tilings: Sequence[Path] = (),
    measurements: Sequence[Path] = (),
    memo: Memo,
    out: Path,
) -> None:
    """`tables` holds the slides' and the cohort's tables, and `named` has the analyses' files."""
    run, named = asdict(record), [*named, *_joined(named, out)]
    write_report(run=run, tables=tables, named=named, tilings=tilings, measurements=measurements, memo=memo, out=out)
    if not record.parameters["apply"]:
        write_models(run, named, tables, out / "models")
    for encoder, path in files_of("cohort", named)["means"].items():
        write_anndata(path, tables, out / "anndata" / f"{encoder}.h5ad")
    _write_records(run, tables, out / "pipeline_info")


def _joined(named: Sequence[Named], out: Path) -> Iterator[Named]:
    """The tables that need several tasks' files, or two analyses'."""
    concepts = files_of("gecko", named)["tables"].get("")
    for encoder, atlas in files_of("atlas", named)["tables"].items():
        if parts := [file.path for file in named if file.name == "prototype_parts" and file.owner == encoder]:
            join_prototypes(parts, folder := out / "atlas" / encoder / "prototypes")
            yield Named("atlas", "prototypes", encoder, folder)
        if concepts:
            rows = chart_concepts(ATLAS_TABLES.read(atlas, "patients"), GECKO_TABLES.read(concepts, "slide_concepts"))
            write_with_tsv(
                CHART_CONCEPTS, path := out / "atlas" / encoder / "concepts.parquet", rows, {"features": encoder}
            )
            yield Named("atlas", "concepts", encoder, path)
    if parts := list(files_of("spatial", named)["parts"].values()):
        conclude_spots(parts, out / "benchmark")
        yield Named("spatial", "tables", "", out / "benchmark")


def _write_records(run: Row, tables: Path, out: Path) -> None:
    packages = dict(sorted((package.name, package.version) for package in metadata.distributions()))
    write_json(out / "versions.json", run["versions"] | {"python": platform.python_version()} | packages)
    write_json(out / "parameters.json", run["parameters"])
    files = STEPS.read(tables / "steps.parquet").select(["slide_id", "encoder", "sha256"]).to_pylist()
    slides = list({tuple(row.values()): row for row in files if row["sha256"]}.values())
    encoders = {name: run[name] for name in ("encoders", "slide_encoders", "imported")}
    write_json(out / "inputs.json", {"tables": run["inputs"], "slides": slides, **encoders})
