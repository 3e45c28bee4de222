"""Slide to embeddings on a GPU, against the bare model and a per-tile DataLoader. Simulated slides, random weights."""

import copy
import tempfile
import time
from pathlib import Path
from typing import Any

import click
import numpy as np
import openslide
import timm
import torch
from torch.utils.data import DataLoader, Dataset
from torchvision import transforms

from perf.mosaic import THREADS, simulated_fields, tiled, write_mosaic
from pyutils.encoders.embedder import Embedder
from pyutils.encoders.encoding import Encoding, encode_slides
from pyutils.encoders.engines import CpuEngine, CudaEngine
from pyutils.encoders.recipe import Encoder
from pyutils.slides.grid import TileGrid
from pyutils.task.batch import StagedSlide

TARGET_BARE, TARGET_LOADER = 0.9, 2
BATCH = 128
COLOURS: dict[str, Any] = {"mean": (0.5, 0.5, 0.5), "std": (0.25, 0.25, 0.25)}


class PerTile(Dataset):
    """The usual way: one `read_region` and one float transform for each tile, in worker processes."""

    def __init__(self, path: Path, grid: TileGrid) -> None:
        self._path, self._grid = path, grid
        self._slide: openslide.OpenSlide | None = None
        self._transform = transforms.Compose(
            [transforms.Resize(224), transforms.ToTensor(), transforms.Normalize(**COLOURS)]
        )

    def __len__(self) -> int:
        return len(self._grid)

    def __getitem__(self, index: int) -> torch.Tensor:
        self._slide = self._slide or openslide.OpenSlide(self._path)
        region = self._slide.read_region(self._grid.corners[index].tolist(), 0, (self._grid.side, self._grid.side))
        return self._transform(region.convert("RGB"))


@click.command(help=__doc__)
@click.option("--architecture", default="vit_large_patch16_224", help="UNI and Phikon-v2 are of this size.")
@click.option("--side", default=40, help="Fields along a side of each slide; each is about 4.6 tiles.")
@click.option("--slides", default=3)
@click.option("--device", "name", default="cuda", help="'cpu' only checks that this script works.")
def main(architecture: str, side: int, slides: int, name: str) -> None:
    # As `start_engine` does. Idle threads of torch would spin on the readers' cores, and halve the speed.
    torch.set_num_threads(1)
    device = torch.device(name)
    cuda = device.type == "cuda"
    model = timm.create_model(architecture, num_classes=0).eval().requires_grad_(False).to(device)
    encoder = Encoder("random", "timm", None, tile_px=224, resampling="lanczos", **COLOURS)
    embedder = Embedder(encoder, copy.deepcopy(model), device, mixed=cuda)
    engine = (CudaEngine if cuda else CpuEngine)([embedder], threads=THREADS)

    def forward(images: torch.Tensor) -> torch.Tensor:
        with torch.inference_mode(), torch.autocast(device.type, torch.float16, cuda):
            return model(images)

    rates = {}
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        paths = [write_mosaic(folder / f"{number}.svs", simulated_fields(), side=side) for number in range(slides)]
        grids = [tiled(path) for path in paths]
        tiles = sum(map(len, grids))
        staged, encoding = [StagedSlide(path.stem, path) for path in paths], Encoding(folder / "grids", folder)
        ready, batches = torch.randn(BATCH, 3, 224, 224, device=device), -(-tiles // BATCH)
        list(encode_slides(staged[:1], engine, encoding))
        forward(ready).cpu()

        start = time.perf_counter()
        torch.cat([forward(ready) for _ in range(batches)]).cpu()
        rates["bare model"] = batches * BATCH / (time.perf_counter() - start)

        start = time.perf_counter()
        rows = [row for (row,) in encode_slides(staged, engine, encoding)]
        rates["histosignal"] = tiles / (time.perf_counter() - start)

        start = time.perf_counter()
        for path, grid in zip(paths, grids, strict=True):
            loader = DataLoader(PerTile(path, grid), BATCH, num_workers=max(1, THREADS - 1), pin_memory=cuda)
            np.concatenate([forward(images.to(device, non_blocking=True)).float().cpu() for images in loader])
        rates["per-tile DataLoader"] = tiles / (time.perf_counter() - start)

    click.echo(f"{torch.cuda.get_device_name() if cuda else 'CPU'}, {THREADS} cores, {architecture}, {tiles:,} tiles")
    click.echo(", ".join(f"{reader} {rate:.0f} tiles/s" for reader, rate in rates.items()))
    for part in ("read_s", "wait_s", "model_s"):
        click.echo(f"{part} {sum(getattr(row, part) for row in rows):.1f}")
    of_bare, of_loader = (rates["histosignal"] / rates[other] for other in ("bare model", "per-tile DataLoader"))
    click.echo(
        f"{of_bare:.2f} of the bare model (target {TARGET_BARE}), {of_loader:.1f}× the loader (target {TARGET_LOADER})"
    )
    if cuda and (of_bare < TARGET_BARE or of_loader < TARGET_LOADER):
        raise click.ClickException("a target was missed")


if __name__ == "__main__":
    main()
