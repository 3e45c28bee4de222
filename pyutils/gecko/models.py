"""The slide models. Each takes `(slides, tiles, dimensions)` features and the `(slides, tiles, concepts)` prior."""

from dataclasses import dataclass
from itertools import chain

import torch
from torch import nn

from pyutils.mil.layers import DRAWS, Gate, PerturbedTopK, SlideEncoder, pooled

MIXER_LAYERS = 4


@dataclass(frozen=True)
class Output:
    deep: torch.Tensor  # F: (slides, width)
    attention: torch.Tensor  # α: (slides, tiles)
    head: torch.Tensor | None = None  # z: (slides, concepts)
    concept: torch.Tensor | None = None  # m: (slides, concepts)
    top: torch.Tensor | None = None  # (slides, up to K), by falling attention
    selection: torch.Tensor | None = None  # w: (slides, tiles)
    concept_attention: torch.Tensor | None = None  # β: (slides, concepts)


class Gecko(nn.Module):
    def __init__(self, dimensions: int, concepts: int, *, width: int, top_k: int) -> None:
        super().__init__()
        self.top_k = top_k
        self.slide, self.head = SlideEncoder(dimensions, width), nn.Linear(width, concepts)
        self.mixers = nn.ModuleList(
            nn.Sequential(nn.Linear(size, width), nn.GELU(), nn.Linear(width, size))
            for size in (concepts, top_k) * MIXER_LAYERS
        )
        self.concept_scorer = Gate(top_k, width)

    def forward(self, features: torch.Tensor, prior: torch.Tensor) -> Output:
        deep, attention = self.slide(features)
        (slides, tiles), k = attention.shape, self.top_k
        top = attention.detach().topk(min(k, tiles)).indices
        mixed = prior.take_along_dim(top[:, torch.arange(k) % tiles, None], dim=1)
        # Concepts and tiles take turns as the last axis, and the concepts come back to it.
        for mixer in self.mixers:
            mixed = (mixed + mixer(mixed)).mT
        beta = self.concept_scorer(mixed.mT).sigmoid()
        if tiles <= k:
            selection = torch.full_like(attention, k / tiles)
        elif self.training:
            selection = PerturbedTopK.apply(attention, torch.randn(slides, DRAWS, tiles, device=top.device), k)
        else:
            selection = torch.zeros_like(attention).scatter_(1, top, 1)
        return Output(deep, attention, self.head(deep), beta * pooled(selection, prior), top, selection, beta)


class DualAbmil(nn.Module):
    """The ablation in which the concept branch pools the prior by attention of its own."""

    def __init__(self, dimensions: int, concepts: int, *, width: int) -> None:
        super().__init__()
        self.slide, self.head = SlideEncoder(dimensions, width), nn.Linear(width, concepts)
        self.concept_scorer = Gate(concepts, width)

    def forward(self, features: torch.Tensor, prior: torch.Tensor) -> Output:
        deep, attention = self.slide(features)
        return Output(deep, attention, self.head(deep), pooled(self.concept_scorer(prior).softmax(dim=1), prior))


class Abmil(nn.Module):
    """The slide encoder of TANGLE and Intra."""

    def __init__(self, dimensions: int, *, width: int) -> None:
        super().__init__()
        self.slide = SlideEncoder(dimensions, width, gate_dropout=0.25)

    def forward(self, features: torch.Tensor, prior: torch.Tensor) -> Output:
        return Output(*self.slide(features))


def gene_encoder(genes: int, *, hidden: int, width: int) -> nn.Sequential:
    blocks = ((nn.Linear(size, hidden), nn.LayerNorm(hidden), nn.ReLU(), nn.Dropout(0.2)) for size in (genes, hidden))
    return nn.Sequential(*chain(*blocks), nn.Linear(hidden, width))
