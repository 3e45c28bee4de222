"""The one training loop. It goes on from its last epoch if it was interrupted."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import torch
from torch import nn

from pyutils.tables.arrays import read_arrays, write_arrays

log = logging.getLogger(__name__)

PROGRESS = "training_progress"
# The mean over an epoch's steps of all that was watched.
Figures = dict[str, float]


@dataclass(frozen=True)
class Step:
    loss: torch.Tensor
    rate: float
    watched: Mapping[str, torch.Tensor] = field(default_factory=dict)


def train(
    model: nn.Module, steps: Callable[[int], Iterable[Step]], *, epochs: int, progress: Path | None = None
) -> Iterator[Figures]:
    """Yield after each epoch, so that the caller can check the model or stop. `steps` gives the nth epoch, from 0.

    Weights and optimiser are kept in the file `progress`. Epochs that are already there are yielded first.
    """
    optimiser = torch.optim.AdamW(model.parameters(), fused=True)
    history = _restore(progress, model, optimiser) if progress and progress.exists() else []
    yield from list(history)
    for epoch in range(len(history), epochs):
        model.train()
        watched = defaultdict(list)
        for step in steps(epoch):
            step.loss.backward()
            optimiser.param_groups[0]["lr"] = step.rate
            optimiser.step()
            optimiser.zero_grad()
            for name, value in step.watched.items():
                watched[name].append(value)
        model.eval()
        history.append({name: torch.stack(values).mean().item() for name, values in watched.items()})
        if progress:
            _save(progress, model, optimiser, history)
        yield history[-1]


def _save(path: Path, model: nn.Module, optimiser: torch.optim.Optimizer, history: list[Figures]) -> None:
    tensors = {f"model/{name}": tensor for name, tensor in model.state_dict().items()}
    for number, moments in optimiser.state_dict()["state"].items():
        tensors |= {f"{number}/{name}": tensor for name, tensor in moments.items()}
    arrays = {name: tensor.numpy(force=True) for name, tensor in tensors.items()}
    write_arrays(path, PROGRESS, arrays, {"history": history})


def _restore(path: Path, model: nn.Module, optimiser: torch.optim.Optimizer) -> list[Figures]:
    arrays, stamp = read_arrays(path, PROGRESS)
    parts: dict[str, dict[str, torch.Tensor]] = defaultdict(dict)
    for key, array in arrays.items():
        owner, name = key.split("/")
        parts[owner][name] = torch.tensor(array)
    model.load_state_dict(parts.pop("model"))
    optimiser.load_state_dict(optimiser.state_dict() | {"state": {int(key): state for key, state in parts.items()}})
    log.info("Going on after epoch %d", len(stamp["history"]))
    return list(stamp["history"])
