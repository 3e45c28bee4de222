"""slide2vec's reading speed. Arguments: slide, reader, workers."""

import sys
import tempfile
from pathlib import Path
from typing import Any

import torch
from hs2p import TilingConfig
from slide2vec import ExecutionOptions, Model, PreprocessingConfig
from slide2vec.encoders import TileEncoder, register_encoder
from torchvision.transforms import v2

from perf.peers.stopwatch import Stopwatch

STOPWATCH = Stopwatch()


@register_encoder(
    "stopwatch",
    encode_dim=8,
    input_size=224,
    supports_variable_input_size=False,
    supported_spacing_um=0.5,
    precision="fp32",
)
class Timed(TileEncoder):
    encode_dim, device = 8, torch.device("cpu")

    def __init__(self, **_: Any) -> None:
        pass

    def to(self, device: object) -> "Timed":
        return self

    def get_transform(self) -> Any:
        return v2.Compose([v2.ToImage()])

    get_normalization_transform = get_transform

    def encode_tiles(self, batch: torch.Tensor) -> torch.Tensor:
        return STOPWATCH(batch)


if __name__ == "__main__":
    tiling = TilingConfig(
        requested_spacing_um=0.5, requested_tile_size_px=224, tolerance=0.05, overlap=0, backend=sys.argv[2]
    )
    with tempfile.TemporaryDirectory() as folder:
        Model.from_preset("stopwatch", device="cpu").embed_slide(
            sys.argv[1],
            preprocessing=PreprocessingConfig(tiling=tiling, adaptive_batching=True),
            execution=ExecutionOptions(output_dir=Path(folder), batch_size=64, num_workers_per_gpu=int(sys.argv[3])),
        )
    STOPWATCH.report()
