"""Slide to embeddings on the CPU, against the bare forward pass of the same model, by CPU time."""

import tempfile
import time
from pathlib import Path
from statistics import median

import click
import torch
import transformers

from perf.mosaic import THREADS, dinov2, real_fields, tiled, write_mosaic
from pyutils.encoders.encoding import Encoding, encode_slides, start_engine
from pyutils.slides.measurements import measure_slide
from pyutils.task.batch import StagedSlide

TARGET, TARGET_MEASURING = 0.95, 0.1


def bare(model: torch.nn.Module, *, threads: int, batch: int) -> float:
    """Tiles per CPU second, on tensors that are ready."""
    torch.set_num_threads(threads)
    images = torch.randn(batch, 3, 224, 224)
    with torch.inference_mode():
        model(images[:1])
        start = time.process_time()
        tiles = sum(len(model(images).pooler_output) for _ in range(32 // batch))
    torch.set_num_threads(1)
    return tiles / (time.process_time() - start)


@click.command(help=__doc__)
@click.option("--side", default=6, help="Fields along a side of the slide; each is about 4.6 tiles.")
@click.option("--repeats", default=3)
def main(side: int, repeats: int) -> None:
    encoder, weights = dinov2()
    engine = start_engine([encoder], {encoder.name: weights}, threads=THREADS)
    model = transformers.AutoModel.from_pretrained(weights)
    settings = [(1, 1), (1, 4), (THREADS, 32)]
    ours, walls, plain, measuring = [], [], [], []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        path = write_mosaic(folder / "mosaic.svs", real_fields(), side=side)
        for _ in range(repeats):
            start, wall = time.process_time(), time.perf_counter()
            tiles = len(tiled(path))
            list(encode_slides([StagedSlide(path.stem, path)], engine, Encoding(folder / "grids", folder)))
            ours.append(tiles / (time.process_time() - start))
            walls.append(tiles / (time.perf_counter() - wall))
            middle = time.process_time()
            measure_slide(StagedSlide(path.stem, path), folder / "grids" / f"{path.stem}.parquet")
            measuring.append((time.process_time() - middle) / (middle - start))
            plain.append([bare(model, threads=threads, batch=batch) for threads, batch in settings])

    rates = [median(column) for column in zip(*plain, strict=True)]
    for (threads, batch), rate in zip(settings, rates, strict=True):
        click.echo(f"bare model, {threads} thread(s), batches of {batch}: {rate:.2f} tiles per CPU second")
    click.echo(
        f"masking, reading, encoding and writing {tiles} tiles: {median(ours):.2f}, or {median(walls):.1f} tiles/s"
    )
    click.echo(f"ratio to the best bare setting {median(ours) / max(rates):.2f} (target {TARGET})")
    click.echo(f"measuring every one of those tiles adds {median(measuring):.1%} (target {TARGET_MEASURING:.0%})")
    if median(ours) < TARGET * max(rates) or median(measuring) > TARGET_MEASURING:
        raise click.ClickException("a target was missed")


if __name__ == "__main__":
    main()
