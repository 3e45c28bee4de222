"""The training loop, which goes on from its last epoch if it was interrupted."""

import logging
import math
from collections import defaultdict
from pathlib import Path
from typing import Any

import torch
from torch import nn

from pyutils.gecko.concepts import under
from pyutils.gecko.objectives import Objective
from pyutils.gecko.sampling import Sampler
from pyutils.tables.gecko import read_arrays, write_arrays
from pyutils.task.errors import InputError

log = logging.getLogger(__name__)

LOWEST_RATE, WARM_UP, WEIGHT_DECAY = 1e-8, 0.1, 0.01

History = list[dict[str, Any]]


def learning_rate(done: float, *, peak: float) -> float:
    """Linear over the first tenth of training, then a cosine. `done` is from 0 to 1."""
    level = done / WARM_UP if done < WARM_UP else (1 + math.cos(math.pi * (done - WARM_UP) / (1 - WARM_UP))) / 2
    return LOWEST_RATE + (peak - LOWEST_RATE) * level


def pretrain(sampler: Sampler, *, progress: Path | None = None) -> tuple[nn.Module, History]:
    """The slide model after the last epoch. Each epoch has its own seed, so only weights and optimiser are kept."""
    settings, genes = sampler.settings, 0 if sampler.genes is None else sampler.genes.shape[1]
    torch.manual_seed(settings.seed)
    objective = Objective(
        sampler.method, dimensions=sampler.dimensions, concepts=len(sampler.prior.low), genes=genes, settings=settings
    ).to(sampler.device)
    optimiser = torch.optim.AdamW(objective.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    history = _restore(progress, objective, optimiser) if progress and progress.exists() else []
    for epoch in range(len(history), settings.epochs):
        torch.manual_seed(settings.seed + ((epoch + 1) * 2_654_435_761) % 2**31)
        watched = defaultdict(list)
        for step, batch in enumerate(sampler.epoch(epoch)):
            done = (epoch + step / sampler.steps) / settings.epochs
            optimiser.param_groups[0]["lr"] = learning_rate(done, peak=settings.rate)
            loss, figures = objective(batch)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            for name, value in figures.items():
                watched[name].append(value)
        means = {name: torch.stack(values).mean().item() for name, values in watched.items()}
        if not math.isfinite(means["loss"]):
            raise InputError(f"{sampler.method}: the loss is not finite in epoch {epoch + 1}. Lower --gecko_rate.")
        history.append({"epoch": epoch + 1, "slides": len(sampler.patient_of), **means})
        if progress:
            _save(progress, objective, optimiser, history)
        log.info("Epoch %d: %s", epoch + 1, ", ".join(f"{name} {value:.3f}" for name, value in means.items()))
    return objective.model.eval(), history


def _save(path: Path, objective: Objective, optimiser: torch.optim.Optimizer, history: History) -> None:
    tensors = {f"objective.{name}": value for name, value in objective.state_dict().items()}
    for number, state in optimiser.state_dict()["state"].items():
        tensors |= {f"optimiser.{number}.{name}": value for name, value in state.items()}
    write_arrays(
        path, "gecko_progress", {name: own.numpy(force=True) for name, own in tensors.items()}, {"history": history}
    )


def _restore(path: Path, objective: Objective, optimiser: torch.optim.Optimizer) -> History:
    arrays, about = read_arrays(path, "gecko_progress")
    tensors: dict[str, Any] = {name: torch.tensor(array) for name, array in arrays.items()}
    objective.load_state_dict(under(tensors, "objective."))
    state = {number: under(tensors, f"optimiser.{number}.") for number, _ in enumerate(objective.parameters())}
    optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
    log.info("Going on after epoch %d", len(about["history"]))
    return list(about["history"])
