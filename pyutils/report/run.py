"""The last step: join what was made in parts, and write the report, the exports and the record of the run."""

import platform
from collections.abc import Sequence
from dataclasses import asdict, replace
from importlib import metadata
from pathlib import Path

from pyutils.display.section import Handed, Named
from pyutils.export.patients import write_anndata
from pyutils.report.models import write_models
from pyutils.report.page import write_report
from pyutils.report.record import RunRecord
from pyutils.report.sections import SECTIONS
from pyutils.report.slides import slide_pictures
from pyutils.store.memo import Memo
from pyutils.tables.features import STEPS
from pyutils.tables.parquet import Row
from pyutils.tables.results import STATUS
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
    run, simulated = asdict(record), STATUS.provenance(tables / "status.parquet")["simulated"]
    handed = Handed("cohort", named, tables, slide_pictures(list(tilings)), simulated, out, memo)
    joined = [file for section in SECTIONS for file in section.join(replace(handed, analysis=section.name))]
    handed = replace(handed, named=[*named, *joined])
    write_report(run, handed, measurements)
    if not record.parameters["apply"]:
        write_models(run, handed, out / "models")
    for encoder, path in handed.files["means"].items():
        write_anndata(path, tables, out / "anndata" / f"{encoder}.h5ad")
    _write_records(run, tables, out / "pipeline_info")


def _write_records(run: Row, tables: Path, out: Path) -> None:
    packages = dict(sorted((package.name, package.version) for package in metadata.distributions()))
    write_json(out / "versions.json", run["versions"] | {"python": platform.python_version()} | packages)
    write_json(out / "parameters.json", run["parameters"])
    files = STEPS.read(tables / "steps.parquet").select(["slide_id", "encoder", "sha256"]).to_pylist()
    slides = list({tuple(row.values()): row for row in files if row["sha256"]}.values())
    encoders = {name: run[name] for name in ("encoders", "slide_encoders", "imported")}
    write_json(out / "inputs.json", {"tables": run["inputs"], "slides": slides, **encoders})
