"""Load each model and time it, before any slide is opened."""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from pyutils.device import task_device
from pyutils.encoders.catalogue import CATALOGUE
from pyutils.encoders.encoding import start_engine
from pyutils.encoders.engines import tiles_a_second
from pyutils.encoders.pace import Trial, Trials
from pyutils.encoders.precision import resolved_precision
from pyutils.encoders.recipe import Encoder
from pyutils.encoders.slide_networks import load_slide_network
from pyutils.task.command import Staged
from pyutils.task.errors import InputError
from pyutils.task.records import write_record

TIMED_SECONDS = 1


def run_trials(encoders: list[Encoder], weights: Staged, precision: str, out: Path, threads: int = 1) -> None:
    """`precision` is as the user gave it. Every model that fails is named."""
    trials, imports = Trials(), time.process_time()
    for model, folder in zip(encoders, weights, strict=True):
        try:
            if model.over:
                _try_slide_encoder(model, folder)
            else:
                trial = _try_encoder(model, folder, precision=precision, threads=threads)
                trials.timed[model.name] = replace(trial, start_seconds=imports + trial.start_seconds)
        except InputError as error:
            trials.problems += [problem for problem in error.problems if problem not in trials.problems]
    write_record(out, trials)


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
    loaded = time.perf_counter() - start
    return Trial(encoder.precision, 1 / tiles_a_second(engine, block, seconds=TIMED_SECONDS), loaded, threads, card)
