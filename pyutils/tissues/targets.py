"""The step that follows the benchmark: which type carries each target that the slides predict."""

from collections.abc import Sequence
from pathlib import Path

from pyutils.benchmark.carriers import shown_signals
from pyutils.benchmark.models import read_saved
from pyutils.benchmark.study import Study
from pyutils.benchmark.tables import TABLES, read_findings
from pyutils.benchmark.verdict import ALPHA
from pyutils.pooling.patients import read_representation
from pyutils.tables.parquet import Row
from pyutils.tables.results import write_with_tsv
from pyutils.tissues.carriers import type_carriers
from pyutils.tissues.cohort import read_looks
from pyutils.tissues.held_out import fold_models, saved_models, write_held_out
from pyutils.tissues.tables import CARRIERS


def run_carriers(
    looks: Path, mean: Path, benchmark: Path, saved: Path | None, study: Study, *, models: Path, out: Path
) -> None:
    """`benchmark` is the folder of its tables, and `saved` that of --apply. The held-out `models` are written too."""
    (by_type, about), means = read_looks(looks), read_representation(mean)[0]
    found = read_findings(benchmark, without=set(TABLES) - {"scores", "verdicts", "applied_scores"})
    encoder = about["features"]
    if saved:
        predicted = (row for row in found["applied_scores"] if (row["p_holm"] or 1) <= ALPHA and row["ci_low"] > 0)
        targets = _best_first(list(predicted), encoder)
        own = [row for row in read_saved(saved, [mean]) if row["features"] == encoder]
        held_out = saved_models(own, by_type.patients, targets)
    else:
        targets = _best_first(shown_signals(found), encoder)
        held_out = fold_models(study, means, targets)
    rows = [
        row | {"features": encoder}
        for target in targets
        for row in type_carriers(by_type, about["names"], held_out, study, target, named=about["named"])
    ]
    write_with_tsv(CARRIERS, out, rows, about)
    write_held_out(held_out, models)


def _best_first(scores: Sequence[Row], encoder: str) -> list[str]:
    return [row["target"] for row in sorted(scores, key=lambda row: -row["rho"]) if row["features"] == encoder]
