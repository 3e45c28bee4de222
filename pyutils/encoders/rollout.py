"""Attention rollout for any vision transformer, whichever library built it."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from pyutils.encoders.recipe import Encoder


class AttentionRecorder(TorchFunctionMode):
    """Keeps `(windows, queries, keys)` attention, averaged over heads, of every attention call made inside it."""

    def __init__(self) -> None:
        super().__init__()
        self.layers: list[torch.Tensor] = []

    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func is functional.scaled_dot_product_attention:
            query, key = (args[at] if at < len(args) else kwargs[name] for at, name in enumerate(("query", "key")))
            self.layers.append((query @ key.mT * (kwargs.get("scale") or query.shape[-1] ** -0.5)).softmax(-1).mean(1))
        elif func is functional.multi_head_attention_forward:
            self.layers.append(func(*args, **kwargs | {"need_weights": True, "average_attn_weights": True})[1])
        return func(*args, **kwargs)


def attention_rollout(network: nn.Module, encoder: Encoder, tile: np.ndarray) -> np.ndarray | None:
    """`(side, side)` shares for the patches of a `(px, px, 3)` tile. None if the network is no plain ViT."""
    image = torch.tensor((tile / 255 - np.array(encoder.mean)) / np.array(encoder.std), dtype=torch.float32)
    with torch.no_grad(), AttentionRecorder() as recorder:
        network(image.permute(2, 0, 1)[None])
    return roll_out([layer.numpy() for layer in recorder.layers])


def roll_out(layers: Sequence[np.ndarray]) -> np.ndarray | None:
    """The product of the layers, each with the identity added, registers left out and rows normalised.

    It is read at the pooling head's queries if there are any, else at the class token, else at all patches.
    """
    if not layers or any(len(layer) != 1 for layer in layers):
        return None
    tokens = layers[0].shape[-1]
    side = math.isqrt(tokens)
    kept = np.r_[: min(tokens - side**2, 1), tokens - side**2 : tokens]
    blocks = [layer[0] for layer in layers if layer.shape[1:] == (tokens, tokens)]
    heads = [layer[0] for layer in layers if layer.shape[1] != tokens and layer.shape[2] == tokens]
    if len(blocks) + len(heads) < len(layers):
        return None
    flow = heads[-1].mean(axis=0)[kept] if heads else np.eye(len(kept))[0] if len(kept) > side**2 else np.ones(tokens)
    for block in reversed(blocks):
        step = block[np.ix_(kept, kept)] + np.eye(len(kept))
        flow = flow @ (step / step.sum(axis=1, keepdims=True))
    return np.asarray(flow[-(side**2) :] / flow[-(side**2) :].sum()).reshape(side, side)
