"""Pretrain GECKO, or one of its rivals, without labels."""

import logging
import math
from collections.abc import Iterator
from pathlib import Path

import torch
from torch import nn

from pyutils.gecko.objectives import Objective
from pyutils.gecko.sampling import Sampler
from pyutils.mil.training import Epoch, Step, train
from pyutils.task.errors import InputError

log = logging.getLogger(__name__)

LOWEST_RATE, WARM_UP = 1e-8, 0.1


def learning_rate(done: float, *, peak: float) -> float:
    """Linear over the first tenth of training, then a cosine. `done` is from 0 to 1."""
    level = done / WARM_UP if done < WARM_UP else (1 + math.cos(math.pi * (done - WARM_UP) / (1 - WARM_UP))) / 2
    return LOWEST_RATE + (peak - LOWEST_RATE) * level


def pretrain(sampler: Sampler, *, progress: Path | None = None) -> tuple[nn.Module, list[Epoch]]:
    """The slide model after the last epoch. Each epoch has its own seed, so an interruption changes nothing."""
    settings, genes = sampler.settings, 0 if sampler.genes is None else sampler.genes.shape[1]
    torch.manual_seed(settings.seed)
    objective = Objective(
        sampler.method, dimensions=sampler.dimensions, concepts=len(sampler.prior.low), genes=genes, settings=settings
    ).to(sampler.device)

    def steps(epoch: int) -> Iterator[Step]:
        torch.manual_seed(settings.seed + ((epoch + 1) * 2_654_435_761) % 2**31)
        batches = sampler.epoch(epoch)
        for step in range(sampler.steps):
            loss, watched = objective(next(batches))
            done = (epoch + step / sampler.steps) / settings.epochs
            yield Step(loss, learning_rate(done, peak=settings.rate), watched)

    history = []
    for epoch in train(objective, steps, epochs=settings.epochs, progress=progress):
        if not math.isfinite(epoch["loss"]):
            raise InputError(f"{sampler.method}: the loss is not finite in epoch {epoch['epoch']}. Lower --gecko_rate.")
        history.append(epoch | {"slides": len(sampler.patient_of)})
        figures = ", ".join(f"{name} {value:.3f}" for name, value in epoch.items() if name != "epoch")
        log.info("Epoch %d: %s", epoch["epoch"], figures)
    return objective.model.eval(), history
