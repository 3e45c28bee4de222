"""What slides cost however small they are: each batch's tasks, and a whole run on 1,000 simulated slides."""

import tempfile
from pathlib import Path
from typing import Any

import click

from perf.head import Run, dearest, run_pipeline
from pyutils.simulate.cohort import simulate_cohort

TARGET_BATCH_SECONDS, TARGET_MB = 4, 2048
BATCHES, SLIDES = 6, 1000
INPUTS: dict[str, Any] = {"input": "samplesheet.csv", "expression": "expression.csv", "programmes": "programmes.gmt"}
INPUTS |= {"encoders": "timm:timm/resnet18.a1_in1k", "permutations": 199}


def run(slides: int, tiles: int, **parameters: Any) -> Run:
    with tempfile.TemporaryDirectory() as name:
        simulate_cohort(folder := Path(name), patients=slides, tiles=tiles, seed=0, threads=2)
        done = run_pipeline(folder, **INPUTS, **parameters)
        if len(list(folder.glob("results/features/*/*"))) != slides:
            raise click.ClickException(f"the run on {slides:,} slides lost some")
    return done


def batch_is_cheap() -> bool:
    """The least that each of a batch's steps took, outside encoding."""
    tasks = run(4 * BATCHES, 9, slide_batches=BATCHES, analyses="benchmark,tissues").tasks.groupby("process")["cpu"]
    steps = tasks.min()[tasks.size() >= BATCHES].drop("ENCODE")
    click.echo(f"a batch: {steps.sum():.1f} CPU seconds (target {TARGET_BATCH_SECONDS}), {steps.round(1).to_dict()}")
    return bool(steps.sum() <= TARGET_BATCH_SECONDS)


def head_is_small() -> bool:
    done = run(SLIDES, 1, analyses="benchmark")
    click.echo(f"{SLIDES:,} slides: {done.seconds:.0f} s, {done.cpu_seconds:.0f} s of CPU: {dearest(done)}")
    click.echo(f"head {done.head_peak_mb:,.0f} MB (target {TARGET_MB:,})")
    return done.head_peak_mb <= TARGET_MB


@click.command(help=__doc__)
@click.argument("parts", type=click.Choice(["batch", "slides"]), nargs=-1)
def main(parts: tuple[str, ...]) -> None:
    reached = {"batch": batch_is_cheap, "slides": head_is_small}
    if [part for part in parts or reached if not reached[part]()]:
        raise click.ClickException("a target was missed")


if __name__ == "__main__":
    main()
