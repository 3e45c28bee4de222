"""A GECKO training step at the paper's size against its matrix products alone, and memory against the cohort's size.

The features are simulated. It uses a GPU if there is one.
"""

import multiprocessing
import os
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import numpy as np
import torch

from perf.resident import peak_mb
from pyutils.gecko.concepts import fit_prior, named_concepts, unit
from pyutils.gecko.pretraining import Sampler, pretrain
from pyutils.gecko.settings import Settings
from pyutils.mil.bags import Bags
from pyutils.readers.concepts import ConceptRow
from pyutils.tables.features import feature_writer

TARGET_RATIO, TARGET_MB, TARGET_GROWTH = 1.5, 3000, 1.1
SLIDES, TILES, WIDTH, THREADS = 64, 1280, 512, 2
DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
# As in modules/train_gecko.nf.
ALLOCATOR = {"MALLOC_TRIM_THRESHOLD_": "8000000000", "MALLOC_MMAP_THRESHOLD_": "33554432"}


class FullBags(Sampler):
    def _size(self, rng: np.random.Generator) -> int:
        return self.cap


def sampler(folder: Path, slides: int, settings: Settings) -> Sampler:
    files = {path.stem: path for path in sorted(folder.iterdir())[:slides]}
    vectors = unit(np.random.default_rng(0).standard_normal((20, WIDTH), np.float32))
    concepts = replace(
        named_concepts([ConceptRow("", "AB"[n % 2], f"c{n}") for n in range(20)])[0], text_vectors=vectors
    )
    bags = Bags(files, files)
    prior = fit_prior(concepts, list(files), lambda slide: bags[slide].concept)
    return FullBags("gecko", bags, {slide: slide for slide in files}, prior, None, settings, DEVICE, THREADS)


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    if DEVICE.type == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter() - start


def step_times(folder: Path) -> tuple[list[float], list[float], float]:
    """Whole steps from the files to the optimiser, in turn with the 11 products of 512 × 512 that each tile needs."""
    torch.set_num_threads(THREADS)
    rows, out = torch.randn(2, TILES * (SLIDES if DEVICE.type == "cuda" else 1), WIDTH, device=DEVICE)
    weights, gradient = torch.randn(2, WIDTH, WIDTH, device=DEVICE)

    def products() -> None:
        for _ in range(SLIDES * TILES // len(rows)):
            for layer in range(4):
                torch.mm(rows, weights.T, out=out)
                torch.mm(out.T, rows, out=gradient)
                if layer:
                    torch.mm(rows, weights, out=out)

    batches = sampler(folder, SLIDES, Settings(epochs=2))
    pretrain(batches, "all")
    pairs = [(seconds(lambda: pretrain(batches, "all")) / 2, seconds(products)) for _ in range(3)]
    return [pair[0] for pair in pairs], [pair[1] for pair in pairs], peak_mb()


def epoch_peak(folder: Path, slides: int) -> float:
    """With a narrow model, whose own memory would hide little."""
    pretrain(sampler(folder, slides, Settings(epochs=1, width=16)), "all")
    return peak_mb()


def apart(work: Callable[..., Any], *arguments: object) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(work, *arguments).result()


@click.command(help=__doc__)
def main() -> None:
    os.environ.update(ALLOCATOR)
    with tempfile.TemporaryDirectory() as name:
        folder, rng = Path(name), np.random.default_rng(0)
        for number in range(20 * SLIDES):
            with feature_writer(folder / f"{number:04d}.parquet", {}) as writer:
                writer.append(rng.standard_normal((TILES, WIDTH), np.float32), None)
        steps, products, peak = apart(step_times, folder)
        few, many = (apart(epoch_peak, folder, slides * SLIDES) for slides in (2, 20))
    ratio = np.median(np.divide(steps, products))
    click.echo(f"on {torch.cuda.get_device_name() if DEVICE.type == 'cuda' else 'the CPU'}")
    click.echo(
        f"step {np.median(steps):.3g} s, its products {np.median(products):.3g} s: {ratio:.2f} (target {TARGET_RATIO})"
    )
    click.echo(f"peak {peak:.0f} MB (target {TARGET_MB}); {few:.0f} MB for 128 slides and {many:.0f} MB for 1,280")
    if DEVICE.type == "cpu" and (ratio > TARGET_RATIO or peak > TARGET_MB or many / few > TARGET_GROWTH):
        raise click.ClickException("a target was missed")


if __name__ == "__main__":
    main()
