"""What --apply needs of the benchmark."""

from collections import defaultdict
from pathlib import Path

import pyarrow.parquet as pq

from pyutils.benchmark.gene_models import GENE_MODELS
from pyutils.benchmark.models import read_saved
from pyutils.benchmark.tables import TABLES
from pyutils.display.section import Handed, Renamed


def save(handed: Handed, renamed: Renamed, models: Path) -> None:
    if folder := handed.only("tables"):
        _models(folder, renamed, models / "benchmark")
    for encoder, path in handed.files["gene_models"].items():
        _gene_models(path, renamed, models / "benchmark" / "gene_models" / f"{encoder}.parquet")


def _models(folder: Path, renamed: Renamed, out: Path) -> None:
    """`fitted` has no rows. Its metadata has the patients, once for all models that share them."""
    models, sharing = read_saved(folder), defaultdict(set)
    for row in models:
        sharing[frozenset(row["patients"])].add((row["target"], row["features"]))
    groups = [{"patients": renamed(patients), "models": sorted(own)} for patients, own in sharing.items()]
    TABLES["models"].write(out / "models.parquet", models)
    TABLES["fitted"].write(out / "fitted.parquet", [], {"trained_on": groups})


def _gene_models(path: Path, renamed: Renamed, out: Path) -> None:
    about = GENE_MODELS.provenance(path)
    with pq.ParquetFile(path) as file:
        GENE_MODELS.write_parts(out, file.iter_batches(2048), about | {"patients": renamed(about["patients"])})
