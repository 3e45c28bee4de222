"""What tissue types add to the CPU time of a run on 200 simulated slides of 10,000 × 1,024. It needs 25 GB of disk."""

import shutil
import tempfile
from pathlib import Path

import click

from perf.cohort import LARGE, TILES, write_cohort
from perf.head import PROJECT
from perf.study import nextflow

TARGET = 0.2
INPUTS = {"input": "samplesheet.csv", "expression": "expression.csv", "programmes": "programmes.gmt"}


@click.command(help=__doc__)
def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        write_cohort(folder := Path(name), LARGE, TILES)
        given, seconds = {option: folder / file for option, file in INPUTS.items()}, []
        for analyses in ("benchmark,atlas", "benchmark,tissues,atlas"):
            seconds.append(nextflow(PROJECT, folder / analyses.replace(",", " "), **given, analyses=analyses))
            shutil.rmtree(folder / analyses.replace(",", " "))
    click.echo(f"Tissue types add {(added := seconds[1] / seconds[0] - 1):.0%} (target {TARGET:.0%})")
    if added > TARGET:
        raise click.ClickException("the target was missed")


if __name__ == "__main__":
    main()
