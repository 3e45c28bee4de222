"""CTransPath, which is CHIEF's tile encoder: a Swin-T whose patches come from a small convolutional network."""

from pathlib import Path
from typing import Any

import torch
from timm.models.swin_transformer import SwinTransformer, checkpoint_filter_fn
from torch import nn

from pyutils.encoders.checkpoint import read_state
from pyutils.encoders.recipe import Encoder


class ConvolutionalPatches(nn.Module):
    grid_size = (56, 56)

    def __init__(self, **_: Any) -> None:
        super().__init__()
        halvings = [
            (nn.Conv2d(before, after, 3, stride=2, padding=1, bias=False), nn.BatchNorm2d(after), nn.ReLU())
            for before, after in ((3, 12), (12, 24))
        ]
        self.proj = nn.Sequential(*halvings[0], *halvings[1], nn.Conv2d(24, 96, 1))
        self.norm = nn.LayerNorm(96)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.norm(self.proj(images).permute(0, 2, 3, 1))


def load_ctranspath(encoder: Encoder, weights: Path) -> nn.Module:
    model = SwinTransformer(embed_layer=ConvolutionalPatches, num_classes=0)
    state = {key: value for key, value in read_state(encoder, weights).items() if not key.startswith("head.")}
    model.load_state_dict(checkpoint_filter_fn(state, model))
    return model
