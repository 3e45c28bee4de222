"""A tiny GECKO run on TCGA's lung cancers, with the benchmark: its CPU time against release 6375e18's.

It needs the public data.
"""

import tempfile
from pathlib import Path

import click
import pandas as pd

from perf.study import DATA, against_release

LUNG = DATA.with_name("tcga_lung")
TINY = {"gecko_width": 32, "gecko_bag": 32, "gecko_epochs": 5, "analyses": "benchmark,gecko"}
TARGET = 1 / 3


def lung_inputs(folder: Path) -> dict[str, object]:
    """Ten patients of each cancer give a concept: the mean of their slide."""
    slides = pd.DataFrame({"slide_id": [path.stem for path in sorted(LUNG.glob("hipt/*"))]})
    cancers = pd.read_csv(LUNG / "clinical.csv", index_col="patient_id")["cancer_type"]
    slides["class"] = slides["slide_id"].str[:12].map(cancers)
    examples = slides.sample(frac=1, random_state=0).groupby("class").head(10)
    examples.assign(concept=examples["slide_id"].str[:12]).to_csv(folder / "concepts.csv", index=False)
    tables = {"input": LUNG / "hipt", "clinical": LUNG / "clinical.csv", "concepts": folder / "concepts.csv"}
    return {**tables, "targets": "cancer_type", "label": "cancer_type"}


@click.command(help=__doc__)
def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        ratio = against_release(Path(folder), **lung_inputs(Path(folder)), **TINY)
    click.echo(f"ratio {ratio:.2f} (target {TARGET:.2f})")
    if ratio > TARGET:
        raise click.ClickException("the target was missed")


if __name__ == "__main__":
    main()
