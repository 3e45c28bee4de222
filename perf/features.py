"""From a 40× slide to DINOv2-small's features on the CPU, against the fastest peer with the same model."""

import subprocess
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median

import click

from perf.mosaic import THREADS, dinov2, real_fields, tiled, write_mosaic
from pyutils.encoders.encoding import Encoding, encode_slides, start_engine
from pyutils.encoders.precision import cpu_has_bfloat16
from pyutils.task.batch import StagedSlide

# Against the peer's best precision, for a processor with bfloat16 and for one without.
TARGETS = {True: 1.8, False: 1.6}


def ours(path: Path, precision: str) -> float:
    encoder, weights = dinov2()
    encoder = replace(encoder, precision=precision, resampling="lanczos")
    engine, start = start_engine([encoder], {encoder.name: weights}, threads=THREADS), time.perf_counter()
    tiles = len(tiled(path))
    list(encode_slides([StagedSlide(path.stem, path)], engine, Encoding(path.parent / "grids", path.parent)))
    return tiles / (time.perf_counter() - start)


def lazyslide(peers: Path, path: Path, precision: str) -> float:
    command = [peers / "lazyslide/bin/python", "-m", "perf.peers.encode_lazyslide", path, dinov2()[1], precision]
    return float(subprocess.check_output(list(map(str, command)), text=True).rpartition("tiles/s ")[2])


@click.command(help=__doc__)
@click.option("--peers", type=click.Path(exists=True, path_type=Path), help="As for perf.reading.")
@click.option("--repeats", default=3)
def main(peers: Path | None, repeats: int) -> None:
    if not peers:
        click.echo("Not measured: it needs --peers.")
        return
    with tempfile.TemporaryDirectory() as folder:
        path = write_mosaic(Path(folder, "mosaic.svs"), real_fields(), side=8, mpp=0.2527)
        tools = {"histosignal": partial(ours, path), "LazySlide": partial(lazyslide, peers, path)}
        precisions = ["bfloat16"] * cpu_has_bfloat16() + ["float32"]
        cases = [(tool, precision) for tool in tools for precision in precisions]
        rounds = [[tools[tool](precision) for tool, precision in cases] for _ in range(repeats)]
    rates = [median(column) for column in zip(*rounds, strict=True)]
    for (tool, precision), rate in zip(cases, rates, strict=True):
        click.echo(f"{tool} in {precision}: {rate:.1f} tiles/s; histosignal's default is {rates[0] / rate:.2f}×")
    if rates[0] < (target := TARGETS[cpu_has_bfloat16()]) * max(rates[len(precisions) :]):
        raise click.ClickException(f"the target of {target} times the peer's best was missed")


if __name__ == "__main__":
    main()
