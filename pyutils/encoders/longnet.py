"""Prov-GigaPath's slide encoder: a transformer with dilated attention, which needs no GPU kernel here."""

import torch
from torch.nn.functional import gelu, pad

from pyutils.encoders.checkpoint import State, count_blocks, linear, normed, under

HEADS = 16
# Tokens attend within segments of each length, to every nth token.
DILATIONS = ((1024, 1), (5792, 2), (32768, 4), (185363, 8), (1048576, 16))
QUERIES_AT_ONCE = 512


def longnet(state: State, tiles: torch.Tensor, corners: torch.Tensor, side: int) -> torch.Tensor:
    """The mean of the last layer's tiles. The class token takes part, but was never trained to stand for the slide."""
    tokens = linear(state, "patch_embed.proj", tiles)
    tokens = torch.cat([state["cls_token"][0], tokens + _positions(corners // side, tokens.shape[1])])
    for number in range(count_blocks(state, "encoder.layers.")):
        layer = under(state, f"encoder.layers.{number}.")
        before = normed(layer, "self_attn_layer_norm", tokens)
        mixed = _dilated(*(linear(layer, f"self_attn.{part}_proj", before).unflatten(1, (HEADS, -1)) for part in "qkv"))
        tokens = tokens + linear(layer, "self_attn.out_proj", normed(layer, "self_attn.inner_attn_ln", mixed))
        wide = gelu(linear(layer, "ffn.fc1", normed(layer, "final_layer_norm", tokens)))
        tokens = tokens + linear(layer, "ffn.fc2", normed(layer, "ffn.ffn_layernorm", wide))
    return normed(state, "norm", tokens[1:].mean(dim=0), eps=1e-6)


def _positions(cells: torch.Tensor, width: int) -> torch.Tensor:
    """Sines and cosines of each tile's row, and then of its column."""
    rates = 10000 ** -torch.linspace(0, 1, width // 4 + 1, dtype=torch.float64, device=cells.device)[:-1]
    angles = cells.flip(1)[:, :, None] * rates
    return torch.cat([angles.sin(), angles.cos()], dim=2).flatten(1).float()


def _dilated(query: torch.Tensor, key: torch.Tensor, value: torch.Tensor) -> torch.Tensor:
    """Each is `(tokens, heads, width)`. The dilations are merged as if they were one softmax over all of their keys."""
    count = len(query)
    merged, total = torch.zeros_like(value), torch.full_like(value[..., :1], -torch.inf)
    for length, step in DILATIONS:
        length, heads = min(length, count), HEADS // step
        size = -(-length // step)
        for start in range(0, count, length):
            for offset in range(step):
                at = slice(start + offset, start + length, step), slice(offset * heads, (offset + 1) * heads)
                if not len(query[at]):
                    continue
                # A short segment is filled with zeros, which were attended to in training too.
                keys, values = (pad(rows[at], (0, 0, 0, 0, 0, size - len(rows[at]))) for rows in (key, value))
                output, weight = _attend(query[at], keys, values)
                both = total[at].logaddexp(weight)
                merged[at] = merged[at] * (total[at] - both).exp() + output * (weight - both).exp()
                total[at] = both
    return merged.flatten(1)


def _attend(queries: torch.Tensor, keys: torch.Tensor, values: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Attention's output, and the logarithm of its softmax's denominator."""
    outputs, weights = [], []
    for part in queries.split(QUERIES_AT_ONCE):
        scores = torch.einsum("qhw,khw->hqk", part * part.shape[2] ** -0.5, keys)
        weights.append(scores.logsumexp(dim=2, keepdim=True))
        outputs.append(scores.sub_(weights[-1]).exp_() @ values.transpose(0, 1))
    return torch.cat(outputs, dim=1).transpose(0, 1), torch.cat(weights, dim=1).transpose(0, 1)
