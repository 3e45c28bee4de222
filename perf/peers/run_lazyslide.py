"""LazySlide's reading speed. Arguments: slide, reader, workers."""

import sys

import lazyslide
import numpy as np
import torch

from perf.peers.stopwatch import Stopwatch


def as_tensor(tile: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(np.ascontiguousarray(tile))


if __name__ == "__main__":
    slide, model = lazyslide.open_wsi(sys.argv[1], reader=sys.argv[2], store=None), Stopwatch()
    lazyslide.pp.find_tissues(slide)
    lazyslide.pp.tile_tissues(slide, 224, mpp=0.5)
    lazyslide.tl.feature_extraction(slide, model, transform=as_tensor, num_workers=int(sys.argv[3]), pbar=False)
    model.report()
