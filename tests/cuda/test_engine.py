"""These need a GPU and nothing else: the slides are simulated and the weights random."""

from copy import deepcopy

import numpy as np
import pytest
import timm
import torch

from pyutils.encoders.engines import CpuEngine, CudaEngine
from tests.fixtures.encoding import MeanColour, OverflowsInHalf, cosines, embedder, encode, stored
from tests.fixtures.slides import corrupt, section, tile, write_slide

pytestmark = pytest.mark.cuda


@pytest.fixture
def slides(tmp_path):
    paths = [write_slide(tmp_path / f"s{seed}.tif", section(36, seed=seed)) for seed in range(4)]
    for path in paths:
        tile(path)
    return paths


def on_both(slides, network, *, mixed, prepare=lambda engine: None):
    """A corrupt stored tile lies under several of a slide's few tiles, so their share is not limited."""
    encode(slides, CpuEngine([embedder(deepcopy(network), "cpu")], threads=2), max_dropped=1)
    engine = CudaEngine([embedder(network, "gpu", device="cuda", mixed=mixed)], threads=4)
    engine.block_tiles = 8
    prepare(engine)
    encode(slides, engine, max_dropped=1)
    return [np.concatenate([stored(path, name)[1] for path in slides]) for name in ("cpu", "gpu")]


def test_readers_fill_pinned_memory():
    engine = CudaEngine([embedder(MeanColour(), device="cuda")], threads=2)
    assert torch.from_numpy(engine.allocate((2, 224, 224, 3))).is_pinned()


def test_overlapping_copies_never_mix_up_blocks(slides):
    corrupt(slides[1], [19])
    network = MeanColour()
    # A slow kernel lets copies and reads run far ahead of the computation.
    slow = lambda _: network.register_forward_pre_hook(lambda *_: torch.cuda._sleep(20_000_000))  # noqa: E731
    np.testing.assert_allclose(*on_both(slides, network, mixed=False, prepare=slow), atol=1e-4)


def test_mixed_precision_agrees_with_the_cpu(slides):
    network = timm.create_model("vit_small_patch16_224", num_classes=0).eval()
    assert cosines(*on_both(slides[:1], network, mixed=True)).min() > 0.999


def test_overflow_is_redone_in_float32(slides):
    np.testing.assert_allclose(*on_both(slides, OverflowsInHalf(), mixed=True), rtol=2e-3)


def test_batches_shrink_when_the_gpu_runs_out_of_memory(slides):
    network, greed = MeanColour(), torch.cuda.mem_get_info()[0] // 3

    def hoard(_module, inputs):
        torch.empty(len(inputs[0]) * greed, dtype=torch.uint8, device="cuda")

    results = on_both(slides[:1], network, mixed=False, prepare=lambda _: network.register_forward_pre_hook(hoard))
    np.testing.assert_allclose(*results, atol=1e-4)
