#!/usr/bin/env python3
"""Score one representation on every target, against its permutation null."""

from pathlib import Path
from typing import Any

import click
import pandas as pd

from pyutils.benchmark.harness import score_targets
from pyutils.tables.results import NULLS, PATIENTS, REPRESENTATION, SCORES, TARGETS
from pyutils.task.command import EXISTING, NEW, Worker


@click.command(cls=Worker, help=__doc__)
@click.option("--representation", type=EXISTING, required=True)
@click.option("--patients", type=EXISTING, required=True)
@click.option("--targets", type=EXISTING, required=True)
@click.option("--permutations", default=10_000)
@click.option("--components", type=int)
@click.option("--seed", default=0)
@click.option("--threads", default=1)
@click.option("--out", type=NEW, required=True)
def main(representation: Path, patients: Path, targets: Path, out: Path, **options: Any) -> None:
    about, table = REPRESENTATION.provenance(representation), REPRESENTATION.read(representation).to_pandas()
    scores = score_targets(
        pd.DataFrame(table["embedding"].tolist(), table["patient_id"]),
        TARGETS.read(targets).to_pandas().pivot(index="patient_id", columns="target", values="value"),
        PATIENTS.read(patients).to_pandas().set_index("patient_id")["fold"].dropna(),
        **options,
    )
    cell = {"features": about["features"], "pooling": about["pooling"], "model": "ridge", "split": "patient"}
    rows = [cell | {"target": target} | vars(score) for target, score in scores.items()]
    provenance = {key: options[key] for key in ("permutations", "components", "seed")}
    provenance |= {"simulated": about["simulated"], "recipes": {about["features"]: about["recipe"]}}
    SCORES.write(out / "scores.parquet", rows, provenance)
    NULLS.write(
        out / "nulls.parquet", [row | {"rho": row["null"]} for row in rows if row["null"] is not None], provenance
    )


if __name__ == "__main__":
    main()
