"""Attention pooling that learns from labels. It takes a list of `(tiles, dimensions)` bags to `(bags, outputs)`."""

from collections.abc import Sequence

import torch
from torch import nn

from pyutils.mil.layers import Dropout

WIDTH, GATE_WIDTH, DROPOUT = 256, 128, 0.25


class SupervisedAbmil(nn.Module):
    """Gated attention over tiles (Ilse et al.). With `separate`, each output has an attention of its own."""

    centre: torch.Tensor
    scale: torch.Tensor

    def __init__(self, dimensions: int, outputs: int, *, separate: bool = False) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(dimensions))
        self.register_buffer("scale", torch.ones(()))
        self.tiles = nn.Sequential(nn.Linear(dimensions, WIDTH), nn.ReLU(), Dropout(DROPOUT))
        self.value, self.gate = nn.Linear(WIDTH, GATE_WIDTH), nn.Linear(WIDTH, GATE_WIDTH)
        self.score, self.head = nn.Linear(GATE_WIDTH, outputs if separate else 1), nn.Linear(WIDTH, outputs)

    def standardise_by(self, tiles: torch.Tensor) -> None:
        """So that one learning rate suits every encoder."""
        self.centre.copy_(tiles.mean(dim=0))
        self.scale.copy_((tiles - self.centre).std().clamp(1e-12))

    def scored(self, tiles: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The tiles' hidden values, and their `(tiles, attentions)` logits."""
        hidden = self.tiles((tiles - self.centre) / self.scale)
        return hidden, self.score(self.value(hidden).tanh() * self.gate(hidden).sigmoid())

    def forward(self, bags: Sequence[torch.Tensor]) -> torch.Tensor:
        (hidden, logits), sizes = self.scored(torch.cat(list(bags))), list(map(len, bags))
        # The head is linear, so pooling its outputs is the same as giving it the pooled tiles.
        pairs = zip(logits.split(sizes), self.head(hidden).split(sizes), strict=True)
        return torch.stack([(own.softmax(dim=0) * outputs).sum(dim=0) for own, outputs in pairs])
