"""The step that follows the benchmark: which type carries each target that the slides predict."""

from pathlib import Path

from pyutils.benchmark.conclusions import shown_signals
from pyutils.benchmark.tables import BenchmarkTables
from pyutils.explain.tissue_types import TYPE_CARRIERS, type_carriers
from pyutils.pooling.patients import read_representation
from pyutils.predict.fold_models import fold_models, saved_models, write_held_out
from pyutils.predict.saved import read_models
from pyutils.predict.settings import Scoring
from pyutils.predict.study import read_study
from pyutils.tables.results import write_with_tsv
from pyutils.tissues.cohort import read_looks


def run_carriers(
    looks: Path,
    mean: Path,
    benchmark: Path,
    saved: Path | None,
    *,
    cohort: Path,
    scoring: Scoring,
    models: Path,
    out: Path,
) -> None:
    """`benchmark` is the folder of its tables, and `saved` that of --apply. The held-out `models` are written too."""
    (by_type, stamp), study = read_looks(looks), read_study(cohort, scoring)
    encoder = stamp["features"]
    targets = shown_signals(BenchmarkTables.read(benchmark, "scores", "verdicts"), encoder)
    if saved:
        held_out = saved_models(
            [model for model in read_models(saved, [mean]) if model.features == encoder], by_type.patients, targets
        )
    else:
        held_out = fold_models(study, read_representation(mean)[0], targets)
    rows = [
        row
        for target in targets
        for row in type_carriers(
            by_type, stamp["names"], held_out, study, target, encoder=encoder, named=stamp["named"]
        )
    ]
    write_with_tsv(TYPE_CARRIERS, out, rows, stamp)
    write_held_out(held_out, models)
