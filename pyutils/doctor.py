"""Check that a machine can encode and train, with random weights and no network or data."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace

import numpy as np
import timm
import torch

from pyutils.device import driver_version, gpu_problem
from pyutils.encoders.catalogue import CATALOGUE
from pyutils.encoders.embedder import Embedder
from pyutils.encoders.engines import CpuEngine, CudaEngine, Engine, tiles_a_second
from pyutils.encoders.precision import resolved_precision
from pyutils.gecko.objectives import Batch, Objective
from pyutils.gecko.settings import Settings
from pyutils.mil.training import Step, train
from pyutils.task.errors import InputError

# The tiles' mean embedding is taken out first, so this is a strict bound.
LOWEST_COSINE = 0.99
SECONDS = 3


def examine(*, cpu: bool = False) -> Iterator[str]:
    """A line for each check that passes. Raises `InputError` with the cause and the remedy at the first that fails."""
    device = torch.device("cpu" if cpu else "cuda")
    yield f"torch: {torch.__version__}"
    if not cpu:
        yield f"Driver: {driver_version() or 'none found'}"
        if problem := gpu_problem():
            raise InputError(f"The GPU cannot be used: {problem}")
        yield f"Kernels: they run on the {torch.cuda.get_device_name()}"
    torch.manual_seed(0)
    encoder, network = CATALOGUE["dinov2_small"], timm.create_model("vit_small_patch16_224", num_classes=0).eval()
    precision = resolved_precision(encoder, device, asked="auto")
    reference = Embedder(encoder, deepcopy(network), torch.device("cpu"), mixed=False)
    embedder = Embedder(replace(encoder, half=precision), network, device, mixed=precision != "float32")
    engine = (CpuEngine if cpu else CudaEngine)([embedder], threads=torch.get_num_threads())
    yield f"One batch in {precision}: a cosine of {_agreement(engine, reference):.4f} or more to the CPU's float32"
    yield f"One GECKO step: the loss is {_gecko_step(device):.2f}, and the weights stay finite"
    engine.submit(block := engine.allocate((engine.block_tiles, 224, 224, 3)))()
    speed = tiles_a_second(engine, block, seconds=SECONDS)
    yield f"Speed: {speed:,.0f} tiles a second through a ViT-S/16, without reading slides"


def _agreement(engine: Engine, reference: Embedder) -> float:
    rng, tiles = np.random.default_rng(0), engine.allocate((8, 224, 224, 3))
    tiles[:] = rng.integers(128, size=(8, 1, 1, 3)) + rng.integers(128, size=tiles.shape)
    expected, (embeddings,) = reference.embed(torch.tensor(tiles)), engine.submit(tiles)().embeddings
    centre = expected.mean(dim=0)
    lowest = float(torch.cosine_similarity(torch.tensor(embeddings) - centre, expected - centre).min())
    if not lowest >= LOWEST_COSINE:
        raise InputError(
            f"Its embeddings differ from the CPU's: a cosine of {lowest:.3f}. Use --precision float32, or another node."
        )
    return lowest


def _gecko_step(device: torch.device) -> float:
    objective = Objective("gecko", dimensions=64, concepts=8, genes=0, settings=Settings(width=64)).to(device)
    loss, _ = objective(Batch(*(torch.rand(8, *shape, device=device) for shape in ((64, 64), (64, 8), (0,)))))
    next(train(objective, lambda epoch: [Step(loss, Settings.rate)], epochs=1))
    if not all(weights.isfinite().all() for weights in (loss, *objective.parameters())):
        raise InputError("A GECKO step gave numbers that are not finite. Try another node.")
    return float(loss.item())
