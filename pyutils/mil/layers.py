"""The layers that GECKO and its trained baselines share.

They work in place where they can: each temporary between the activations that are kept leaves a hole in the heap.
"""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import torch
from torch import nn

DRAWS, NOISE = 100, 0.002
# A CPU takes this many tiles at a time, so that what each layer writes is still in the cache for the next.
CPU_TILES = 2048


class Dropout(nn.Dropout):
    """torch draws each element's fate alone on a CPU. Here one draw of 64 bits serves four."""

    def __init__(self, p: float, inplace: bool = False) -> None:
        super().__init__(p, inplace)
        self._draws = torch.empty(0, dtype=torch.int64)

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        if not self.training or not self.p or values.is_cuda:
            return super().forward(values)
        draws = self._draws.resize_(-(-values.numel() // 4)).random_(-(2**63), None).view(torch.int16)
        dropped = draws[: values.numel()].view(values.shape) < round(self.p * 2**16) - 2**15
        return (values.masked_fill_ if self.inplace else values.masked_fill)(dropped, 0).mul_(1 / (1 - self.p))


class Gate(nn.Module):
    """A score for each row: wᵀ(tanh(Vx) ⊙ sigmoid(Ux))."""

    def __init__(self, inputs: int, width: int, *, dropout: float = 0) -> None:
        super().__init__()
        self.value, self.gate, self.score = nn.Linear(inputs, width), nn.Linear(inputs, width), nn.Linear(width, 1)
        self.dropout = Dropout(dropout)

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        gated = self.dropout(self.value(rows).tanh_()) * self.dropout(self.gate(rows).sigmoid_())
        return self.score(gated).squeeze(-1)


class _NormGelu(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor, eps: float) -> torch.Tensor:
        context.save_for_backward(rows, weight, bias)
        context.eps = eps
        return torch.ops.aten.gelu_(torch.layer_norm(rows, weight.shape, weight, bias, eps))

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        (rows, weight, bias), aten = context.saved_tensors, torch.ops.aten
        normed, *moments = torch.native_layer_norm(rows, weight.shape, weight, bias, context.eps)
        inner = aten.gelu_backward(gradients[0], normed)
        return *aten.native_layer_norm_backward(inner, rows, weight.shape, *moments, weight, bias, [True] * 3), None


class NormGelu(nn.LayerNorm):
    """LayerNorm and then GELU. Normalising again for the gradient costs little, and saves a fifth of the memory."""

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        return _NormGelu.apply(rows, self.weight, self.bias, self.eps)


class SlideEncoder(nn.Module):
    """From `(slides, tiles, dimensions)` to `(slides, width)` embeddings and `(slides, tiles)` attention."""

    def __init__(self, dimensions: int, width: int, *, gate_dropout: float = 0) -> None:
        super().__init__()
        blocks = ((nn.Linear(size, width), NormGelu(width), Dropout(0.1, inplace=True)) for size in (dimensions, width))
        self.tiles = nn.Sequential(*chain(*blocks))
        self.scorer = Gate(width, width, dropout=gate_dropout)

    def forward(self, features: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        embeddings, attention = [], []
        for part in features.split(len(features) if features.is_cuda else max(CPU_TILES // features.shape[1], 1)):
            hidden = self.tiles(part.flatten(0, 1))
            attention.append(self.scorer(hidden).view(part.shape[:2]).softmax(dim=1))
            embeddings.append(pooled(attention[-1], hidden.unflatten(0, part.shape[:2])))
        return torch.cat(embeddings), torch.cat(attention)


def bag_softmax(logits: torch.Tensor, sizes: Sequence[int]) -> torch.Tensor:
    """Over the tiles of `(bags, tiles, attentions)`. Rows past a bag's size are padding, and get no weight."""
    padding = torch.arange(logits.shape[1]) >= torch.tensor(sizes)[:, None]
    return logits.masked_fill(padding[..., None].to(logits.device), -torch.inf).softmax(dim=1)


def pooled(weights: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
    return (weights[:, None] @ rows).squeeze(1)


class PerturbedTopK(torch.autograd.Function):
    """How often each tile is among the K highest once `(slides, draws, tiles)` noise is added to its attention.

    The gradient keeps only the diagonal of the smoothed Jacobian, so finite differences do not agree with it.
    """

    @staticmethod
    def forward(context: Any, attention: torch.Tensor, noise: torch.Tensor, k: int) -> torch.Tensor:
        perturbed = torch.add(attention[:, None], noise, alpha=NOISE)
        winners = perturbed.topk(k, sorted=False).indices
        # Not scatter_add, whose order of summation on a GPU changes from run to run.
        won = perturbed.zero_().scatter_(2, winners, 1)
        weights = won.mean(dim=1)
        context.save_for_backward(won.mul_(noise).mean(dim=1) / NOISE)
        return weights

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor, None, None]:
        return gradients[0] * context.saved_tensors[0], None, None
