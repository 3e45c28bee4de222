"""10,000 simulated feature files from 600 hospitals to a report: each step's peak memory against its label."""

import tempfile
from pathlib import Path

import click
import numpy as np
import pandas as pd

from perf.head import run_pipeline


def write_cohort(folder: Path, *, patients: int, sites: int, width: int) -> None:
    """Hospitals differ in size and shift the features. The one target follows the features."""
    rng, names = np.random.default_rng(0), [f"S{number:05d}" for number in range(patients)]
    site = np.append(np.arange(sites), rng.choice(sites, patients - sites, p=rng.dirichlet(np.ones(sites))))
    latent, axes = rng.normal(size=(patients, 16)), rng.normal(size=(16, width))
    means = 3 * rng.normal(size=width) + latent @ axes / 4 + rng.normal(0, 0.5, (sites, width))[site]
    for name, mean in zip(names, means, strict=True):
        np.save(folder / f"{name}.npy", (mean + rng.normal(size=(8, width))).astype(np.float32))
    sheet = pd.DataFrame({"slide_id": names, "patient_id": names, "features": [f"{name}.npy" for name in names]})
    sheet.assign(encoder="made", site=[f"H{at}" for at in site], simulated=True).to_csv(
        folder / "samplesheet.csv", index=False
    )
    sheet[["patient_id"]].assign(score=latent[:, 0] + rng.normal(size=patients)).to_csv(
        folder / "clinical.csv", index=False
    )


@click.command(help=__doc__)
@click.option("--patients", default=10_000)
@click.option("--sites", default=600)
@click.option("--width", default=1024)
@click.option("--permutations", default=999, help="They are drawn in blocks, so their number sets time and not memory.")
def main(patients: int, sites: int, width: int, permutations: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_cohort(folder, patients=patients, sites=sites, width=width)
        run = run_pipeline(
            folder, input="samplesheet.csv", clinical="clinical.csv", targets="score", permutations=permutations
        )
    steps = run.tasks.groupby("process")
    steps = steps.agg(label=("memory", "min"), peak=("peak_rss", "max"), seconds=("realtime", "sum")) / [
        2**20,
        2**20,
        1e3,
    ]
    click.echo(
        steps.sort_values("peak", ascending=False).round().to_string(header=["label, MB", "peak, MB", "seconds"])
    )
    click.echo(f"{patients:,} patients from {sites} sites: {run.seconds:.0f} s, head {run.head_peak_mb:,.0f} MB")
    if (steps["peak"] > steps["label"]).any():
        raise click.ClickException("a step took more memory than its label")


if __name__ == "__main__":
    main()
