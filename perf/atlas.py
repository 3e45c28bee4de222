"""The atlas on simulated cohorts: the speed of its edge tests, and its memory at 10,000 patients × 20,000 genes."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import numpy as np
import pandas as pd
from scipy.stats import mannwhitneyu
from threadpoolctl import threadpool_limits

from pyutils.atlas.contrasts import atlas_contrasts, run_contrasts
from pyutils.atlas.inputs import AtlasInputs, store_atlas_inputs
from pyutils.atlas.model import build_atlas
from pyutils.atlas.settings import Settings
from pyutils.cohort.stored import write_matrix
from pyutils.tables.parquet import as_lists
from pyutils.tables.results import CONTROLS, PATIENTS, REPRESENTATION, Patient

TARGET_RATIO, TARGET_GB, TARGET_MINUTES = 50, 6, 20
GENES, SAMPLE = 20_000, 20
PEAK = (
    "import atexit, runpy, perf.resident; atexit.register(lambda: print(perf.resident.peak_mb()));"
    "runpy.run_path('bin/build_atlas.py', run_name='__main__')"
)


def simulated(patients: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Embeddings, and `(genes, patients)` rounded as in published tables, so that there are ties."""
    rng = np.random.default_rng(0)
    embeddings = rng.normal(size=(patients, 12)) @ rng.normal(size=(12, 384)) + rng.normal(size=(patients, 384))
    values = rng.normal(8, 1, (GENES, patients))
    values[:384] += embeddings.T / 5
    return pd.DataFrame(embeddings, [f"P{number:05d}" for number in range(patients)]), values.round(3, out=values)


def speed_ratio() -> float:
    embeddings, values = simulated(1000)
    atlas = build_atlas(embeddings, Settings())
    edges = atlas_contrasts(atlas, atlas.place(embeddings), ["transition"])
    pairs = [[edge.patients[edge.scores == side] for side in (1, 0)] for edge in edges]
    with threadpool_limits(1):
        start = time.perf_counter()
        p = run_contrasts(values, edges).p
        ours = time.perf_counter() - start
        expected = [[mannwhitneyu(gene[a], gene[b]).pvalue for gene in values[:SAMPLE]] for a, b in pairs]
        loop = (time.perf_counter() - start - ours) * GENES / SAMPLE
        start = time.perf_counter()
        for a, b in pairs[:SAMPLE]:
            mannwhitneyu(values[:, a], values[:, b], axis=1)
        by_edge = (time.perf_counter() - start) * len(pairs) / SAMPLE
    click.echo(f"{len(edges)} edges: {ours:.1f} s, loop {loop:.0f} s, one scipy call an edge {by_edge:.0f} s")
    click.echo(f"ratio {loop / ours:.0f} (target {TARGET_RATIO}), and {by_edge / ours:.1f} to one call an edge")
    click.echo(f"largest difference in p: {np.abs(p[:, :SAMPLE] - expected).max():.1e}")
    return loop / ours


def write_cohort(folder: Path, tested: int) -> None:
    embeddings, values = simulated(10_000)
    ids, genes = list(embeddings.index), [f"G{number}" for number in range(GENES)]
    stamp = {"features": "simulated", "recipe": {}, "simulated": True}
    pooled = {"patient_id": ids, "fold": [None] * len(ids), "embedding": as_lists(embeddings.to_numpy())}
    REPRESENTATION.write(folder / "representation", pooled, stamp)
    write_matrix(folder / "tables" / "expression.parquet", pd.DataFrame(values.T, ids, genes, copy=False))
    pathways = {f"set {number}": genes[number::200] for number in range(50)}
    store_atlas_inputs(AtlasInputs(pathways=pathways), folder / "tables")
    patients = [Patient(patient_id=patient, included=True, site=f"S{at % 5}") for at, patient in enumerate(ids)]
    PATIENTS.write(folder / "cohort" / "patients.parquet", patients)
    CONTROLS.write(folder / "cohort" / "controls.parquet", [])
    (folder / "settings").write_text(json.dumps({"genes": tested}))


def large_cohort_fits(tested: int) -> bool:
    """The worker itself, from reading its tables to writing its own."""
    with tempfile.TemporaryDirectory() as folder:
        write_cohort(Path(folder), tested)
        paths = [
            f"--{name}={folder}/{name}"
            for name in ("representation", "tables", "cohort", "settings", "saved", "central", "out")
        ]
        start = time.perf_counter()
        printed = subprocess.check_output([sys.executable, "-c", PEAK, *paths, "--threads=2"], text=True)
    peak, minutes = float(printed) / 1024, (time.perf_counter() - start) / 60
    click.echo(f"10,000 patients, {tested:,} genes tested: {minutes:.1f} min (target {TARGET_MINUTES})")
    click.echo(f"peak {peak:.1f} GB (target {TARGET_GB})")
    return peak <= TARGET_GB and minutes <= TARGET_MINUTES


@click.command(help=__doc__)
@click.argument("parts", type=click.Choice(["speed", "memory"]), nargs=-1)
@click.option("--tested", default=Settings.genes, help="As --atlas_genes.")
def main(parts: tuple[str, ...], tested: int) -> None:
    missed = {"speed": lambda: speed_ratio() < TARGET_RATIO, "memory": lambda: not large_cohort_fits(tested)}
    if [part for part in parts or missed if missed[part]()]:
        raise click.ClickException("a target was missed")


if __name__ == "__main__":
    main()
