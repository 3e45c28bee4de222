"""tiatoolbox's reading speed, with the reader that it chooses itself. Arguments: slide, reader, workers."""

import sys
import tempfile
from pathlib import Path
from typing import Any

import torch
from tiatoolbox.models import DeepFeatureExtractor, IOPatchPredictorConfig
from tiatoolbox.models.models_abc import ModelABC

from perf.peers.stopwatch import Stopwatch

STOPWATCH = Stopwatch()


class Timed(ModelABC):
    def forward(self, tiles: torch.Tensor) -> torch.Tensor:
        return STOPWATCH(tiles)

    @staticmethod
    def infer_batch(model: torch.nn.Module, batch_data: torch.Tensor, device: str) -> list[Any]:
        return [STOPWATCH(batch_data).numpy()]


if __name__ == "__main__":
    sizes = IOPatchPredictorConfig(
        [{"units": "mpp", "resolution": 0.5}], patch_input_shape=(224, 224), stride_shape=(224, 224)
    )
    with tempfile.TemporaryDirectory() as folder:
        DeepFeatureExtractor(Timed(), batch_size=32, num_workers=int(sys.argv[3]), verbose=False).run(
            [Path(sys.argv[1])], ioconfig=sizes, patch_mode=False, save_dir=Path(folder) / "out", output_type="zarr"
        )
    STOPWATCH.report()
