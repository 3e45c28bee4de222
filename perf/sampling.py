"""--stable_mean against all tiles, on a mosaic of about 10,000 tiles from a quarter of the real H&E fields.

The size of the sample was settled on another quarter. Tune nothing on this one.
"""

import tempfile
import time
from dataclasses import replace
from pathlib import Path

import click
import numpy as np
import torch

from perf.mosaic import THREADS, dinov2, real_fields, tiled, write_mosaic
from pyutils.encoders.encoding import Encoding, encode_slides, start_engine
from pyutils.encoders.precision import resolved_precision
from pyutils.encoders.recipe import SAMPLE_ERROR
from pyutils.tables.features import embedding_blocks
from pyutils.task.batch import StagedSlide

TARGET_COSINE, TARGET_WORK = 0.99, 0.1


def encoded(path: Path, sample_error: float | None) -> tuple[np.ndarray, float]:
    """The slide's embeddings, and the CPU seconds that they took."""
    encoder, weights = dinov2()
    precision = resolved_precision(encoder, torch.device("cpu"), asked="auto")
    encoder = replace(encoder, precision=precision, resampling="lanczos", sample_error=sample_error)
    engine, start = start_engine([encoder], {encoder.name: weights}, threads=THREADS), time.process_time()
    list(encode_slides([StagedSlide(path.stem, path)], engine, Encoding(path.parent / "grids", path.parent)))
    blocks = embedding_blocks(path.parent / "features" / encoder.name / f"{path.stem}.parquet")
    return np.vstack(list(blocks)), time.process_time() - start


@click.command(help=__doc__)
def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        # A mosaic of all the fields stands for the cohort, whose mean is the centre.
        cohort = write_mosaic(Path(folder, "cohort.svs"), real_fields(), side=12, mpp=0.2527)
        slide = write_mosaic(Path(folder, "slide.svs"), real_fields()[2::4], side=46, mpp=0.2527)
        tiled(cohort), tiled(slide)
        centre = encoded(cohort, None)[0].mean(axis=0)
        (sample, spent), (whole, full) = encoded(slide, SAMPLE_ERROR), encoded(slide, None)
    ours, true = (tiles.mean(axis=0) - centre for tiles in (sample, whole))
    cosine = ours @ true / np.linalg.norm(ours) / np.linalg.norm(true)
    click.echo(f"{len(sample):,} of {len(whole):,} tiles, in {spent / full:.1%} of {full:.0f} CPU seconds")
    click.echo(f"centred cosine to the full mean {cosine:.4f} (target {TARGET_COSINE})")
    click.echo(f"squared distance to the centre, over the tiles' variance: {true @ true / whole.var(axis=0).sum():.2f}")
    if cosine < TARGET_COSINE or spent > TARGET_WORK * full:
        raise click.ClickException("a target was missed")


if __name__ == "__main__":
    main()
