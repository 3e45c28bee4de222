"""What --apply needs of the benchmark."""

from collections import defaultdict
from dataclasses import asdict, replace
from pathlib import Path

import pyarrow.parquet as pq

from pyutils.benchmark.tables import BenchmarkTables, write_tables
from pyutils.display.section import Handed, Renamed
from pyutils.predict.gene_models import GENE_MODELS, GENES_AT_ONCE, GeneModelsStamp
from pyutils.predict.saved import FITTED, FittedStamp, TrainedOn, read_models


def save(handed: Handed, renamed: Renamed, models: Path) -> None:
    if folder := handed.only("tables"):
        _models(folder, renamed, models / "benchmark")
    for encoder, path in handed.files["gene_models"].items():
        _gene_models(path, renamed, models / "benchmark" / "gene_models" / f"{encoder}.parquet")


def _models(folder: Path, renamed: Renamed, out: Path) -> None:
    """`fitted` has no rows. Its metadata has the patients, once for all models that share them."""
    sharing, names = defaultdict(list), ("models", "calibrations", "verdicts")
    for model in read_models(folder):
        sharing[model.patients].append((model.target, model.features))
    groups = [TrainedOn(renamed(patients), sorted(models)) for patients, models in sharing.items()]
    write_tables(BenchmarkTables.read(folder, *names).arrow(empty=names), out, {})
    FITTED.write(out / "fitted.parquet", [], asdict(FittedStamp(groups)))


def _gene_models(path: Path, renamed: Renamed, out: Path) -> None:
    stamp = GENE_MODELS.stamp(path, GeneModelsStamp)
    with pq.ParquetFile(path) as file:
        GENE_MODELS.write_parts(
            out, file.iter_batches(GENES_AT_ONCE), asdict(replace(stamp, patients=renamed(stamp.patients)))
        )
