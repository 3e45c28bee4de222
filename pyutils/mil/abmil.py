"""Attention pooling that learns from labels. It takes a list of `(tiles, dimensions)` bags to `(bags, outputs)`."""

from collections.abc import Sequence

import torch
from torch import nn

from pyutils.mil.layers import Dropout, bag_softmax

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

    def attend(self, bags: Sequence[torch.Tensor]) -> tuple[torch.Tensor, torch.Tensor]:
        """The outputs, and the `(bags, tiles, attentions)` that gave them."""
        hidden, sizes = self.tiles((torch.cat(list(bags)) - self.centre) / self.scale), list(map(len, bags))
        logits = self.score(self.value(hidden).tanh() * self.gate(hidden).sigmoid())
        # Each bag's rows, and as padding those that follow them.
        rows = (torch.tensor([0, *sizes[:-1]]).cumsum(0)[:, None] + torch.arange(max(sizes))).clamp(max=len(hidden) - 1)
        attention = bag_softmax(logits[rows], sizes)
        # The head is linear, so pooling its outputs is the same as giving it the pooled tiles.
        return (attention * self.head(hidden)[rows]).sum(dim=1), attention

    def forward(self, bags: Sequence[torch.Tensor]) -> torch.Tensor:
        return self.attend(bags)[0]
