"""Load each model and time it, before any slide is opened."""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from pyutils.device import task_device
from pyutils.encoders.catalogue import CATALOGUE
from pyutils.encoders.encoding import start_engine
from pyutils.encoders.pace import Trial, Trials
from pyutils.encoders.precision import resolved_precision
from pyutils.encoders.recipe import Encoder
from pyutils.encoders.slide_networks import load_slide_network
from pyutils.task.errors import InputError

TIMED_SECONDS = 1


def try_models(models: Sequence[Encoder], weights: Sequence[Path], *, precision: str, threads: int) -> Trials:
    """`precision` is as the user gave it. Every model that fails is named."""
    trials, imports = Trials(), time.process_time()
    for model, folder in zip(models, weights, strict=True):
        try:
            if model.over:
                _try_slide_encoder(model, folder)
            else:
                trial = _try_encoder(model, folder, precision=precision, threads=threads)
                trials.timed[model.name] = replace(trial, start_seconds=imports + trial.start_seconds)
        except InputError as error:
            trials.problems += [problem for problem in error.problems if problem not in trials.problems]
    return trials


def _try_slide_encoder(encoder: Encoder, weights: Path) -> None:
    tiles = np.random.default_rng(0).normal(size=(16, CATALOGUE[str(encoder.over)].width or 0)).astype(np.float32)
    load_slide_network(encoder, weights)(tiles, 512 * np.indices((4, 4)).reshape(2, -1).T, 512)


def _try_encoder(encoder: Encoder, weights: Path, *, precision: str, threads: int) -> Trial:
    """As `encode_slides` runs it, on random pixels."""
    start, device = time.perf_counter(), task_device()
    encoder = replace(encoder, precision=resolved_precision(encoder, device, asked=precision))
    engine, side = start_engine([encoder], {encoder.name: weights}, threads=threads), encoder.tile_px or 0
    block = engine.allocate((engine.block_tiles, side, side, 3))
    block[:] = np.random.default_rng(0).integers(256, size=block.shape, dtype=np.uint8)
    card = torch.cuda.get_device_name() if device.type == "cuda" else None
    if card:
        engine.submit(block)()
    loaded, tiles = time.perf_counter(), 0
    while (timed := time.perf_counter() - loaded) < TIMED_SECONDS:
        tiles += sum(len(wait().embeddings[0]) for wait in [engine.submit(block) for _ in range(engine.in_flight)])
    return Trial(encoder.precision, timed / tiles, loaded - start, threads, card)
