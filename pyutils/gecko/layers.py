"""The layers that GECKO and its trained baselines share."""

from itertools import pairwise
from typing import Any

import torch
from torch import nn

DRAWS, NOISE = 100, 0.002
# A CPU takes this many tiles at a time, so that what each layer writes is still in the cache for the next.
CPU_TILES = 2048


class Dropout(nn.Dropout):
    """torch draws each element's fate alone on a CPU. Here one draw of 64 bits serves four."""

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        if not self.training or not self.p or values.is_cuda:
            return super().forward(values)
        draws = torch.empty(-(-values.numel() // 4), dtype=torch.int64).random_(-(2**63), None).view(torch.int16)
        kept = draws[: values.numel()].view(values.shape) >= round(self.p * 2**16) - 2**15
        return (values * kept.view(torch.uint8)).mul_(1 / (1 - self.p))


class Gate(nn.Module):
    """A score for each row: wᵀ(tanh(Vx) ⊙ sigmoid(Ux))."""

    def __init__(self, inputs: int, width: int, *, dropout: float = 0) -> None:
        super().__init__()
        self.value, self.gate, self.score = nn.Linear(inputs, width), nn.Linear(inputs, width), nn.Linear(width, 1)
        self.dropout = Dropout(dropout)

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        gated = self.dropout(self.value(rows).tanh()) * self.dropout(self.gate(rows).sigmoid())
        return self.score(gated).squeeze(-1)


def perceptron(widths: list[int], activation: type[nn.Module], dropout: float) -> nn.Sequential:
    steps = pairwise(widths)
    return nn.Sequential(
        *(part for a, b in steps for part in (nn.Linear(a, b), nn.LayerNorm(b), activation(), Dropout(dropout)))
    )


class SlideEncoder(nn.Module):
    """From `(slides, tiles, dimensions)` to `(slides, width)` embeddings and `(slides, tiles)` attention."""

    def __init__(self, dimensions: int, width: int, *, gate_dropout: float = 0) -> None:
        super().__init__()
        self.tiles = perceptron([dimensions, width, width], nn.GELU, 0.1)
        self.scorer = Gate(width, width, dropout=gate_dropout)

    def forward(self, features: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        embeddings, attention = [], []
        for part in features.split(len(features) if features.is_cuda else max(CPU_TILES // features.shape[1], 1)):
            hidden = self.tiles(part)
            attention.append(self.scorer(hidden).softmax(dim=1))
            embeddings.append(pooled(attention[-1], hidden))
        return torch.cat(embeddings), torch.cat(attention)


def pooled(weights: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
    return (weights[:, None] @ rows).squeeze(1)


class PerturbedTopK(torch.autograd.Function):
    """How often each tile is among the K highest once `(slides, draws, tiles)` noise is added to its attention.

    The gradient keeps only the diagonal of the smoothed Jacobian, so finite differences do not agree with it.
    """

    @staticmethod
    def forward(context: Any, attention: torch.Tensor, noise: torch.Tensor, k: int) -> torch.Tensor:
        winners = torch.add(attention[:, None], noise, alpha=NOISE).topk(k, sorted=False).indices
        # Not scatter_add, whose order of summation on a GPU changes from run to run.
        won = torch.zeros_like(noise).scatter_(2, winners, 1)
        weights = won.mean(dim=1)
        context.save_for_backward(won.mul_(noise).mean(dim=1) / NOISE)
        return weights

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor, None, None]:
        return gradients[0] * context.saved_tensors[0], None, None
