"""One network on one device: uint8 tiles in, float32 embeddings out."""

import logging
import platform
from functools import partial
from typing import Any

import torch
from torch import nn

from pyutils.encoders.networks import load_errors_reported
from pyutils.encoders.precision import cpu_has_bfloat16, half_precision
from pyutils.encoders.recipe import Encoder
from pyutils.task.errors import InputError

log = logging.getLogger(__name__)

# In a transformer block these work token by token: the attention's output projection, and the perceptron.
TOKENWISE = ((".attention.o_proj", ".attention.output.dense", ".attn.proj", ".self_attn.out_proj"), (".mlp",))
# About how many tokens a CPU's block of tiles has.
BLOCK_TOKENS = 1024


class Embedder:
    def __init__(self, encoder: Encoder, network: nn.Module, device: torch.device, *, mixed: bool) -> None:
        self.encoder = encoder
        self._network, self._device = network.to(device), device
        self._mean, self._std = (
            255 * torch.tensor(values, device=device).view(1, 3, 1, 1) for values in (encoder.mean, encoder.std)
        )
        self.precision = half_precision(encoder, device) if mixed else "float32"
        self._largest_batch = 1 << 30
        if device.type == "cpu" and platform.machine() == "x86_64" and torch.backends.mkldnn.is_available():
            halved = self.precision == "bfloat16" and cpu_has_bfloat16()
            for layer in network.modules():
                if type(layer) is nn.Linear:
                    packed = _packed(layer) if halved else None
                    layer.forward = partial(_through_onednn, layer, packed)  # type: ignore[method-assign]
        with load_errors_reported(encoder):
            self.dimensions = self._skip_unused_tokens()

    def embed(self, tiles: torch.Tensor, *, full_precision: bool = False) -> torch.Tensor:
        """`(tiles, px, px, 3)` uint8 on the device. Batches are halved for good whenever memory runs out."""
        precision = "float32" if full_precision else self.precision
        if not len(tiles):
            return torch.empty(0, self.dimensions, device=self._device)
        while True:
            try:
                return torch.cat([self._forward(part, precision) for part in tiles.split(self._largest_batch)])
            except torch.OutOfMemoryError:
                if min(self._largest_batch, len(tiles)) == 1:
                    raise
                self._largest_batch = min(self._largest_batch, len(tiles)) // 2
                log.info("%s ran out of memory; batches now hold %d tiles", self.encoder.name, self._largest_batch)

    def repaired(self, tiles: torch.Tensor, embeddings: torch.Tensor) -> torch.Tensor:
        """Encode again in float32 the tiles whose `embeddings` overflowed in half precision."""
        broken = ~embeddings.isfinite().all(dim=1)
        if broken.any() and self.precision != "float32":
            log.info("%s: %d tiles were not finite and are redone in float32", self.encoder.name, int(broken.sum()))
            again = self.embed(tiles[broken.to(tiles.device)], full_precision=True)
            embeddings = embeddings.index_put((broken,), again.to(embeddings.device))
        return embeddings

    def _forward(self, tiles: torch.Tensor, precision: str) -> torch.Tensor:
        mixed = precision != "float32"
        if crop := self.encoder.crop_px:
            middle = slice(start := (tiles.shape[1] - crop) // 2, start + crop)
            tiles = tiles[:, middle, middle]
        with (
            torch.inference_mode(),
            torch.autocast(self._device.type, getattr(torch, precision) if mixed else None, mixed),
        ):
            return self._network(tiles.permute(0, 3, 1, 2).float().sub_(self._mean).div_(self._std)).float()

    def _skip_unused_tokens(self) -> int:
        """Where only the class token is read, most of the last block need not see the others. Returns the width.

        Its token-wise layers are given that token alone, and their result is broadcast. Whether the model allows
        this is not assumed but tried.
        """
        side = self.encoder.tile_px or 0
        probe = torch.randint(256, (1, side, side, 3), generator=torch.Generator().manual_seed(0), dtype=torch.uint8)

        def output() -> torch.Tensor:
            return self._forward(probe.to(self._device), "float32")

        def unchanged() -> bool:
            return bool((output() - expected).norm() <= 1e-4 * expected.norm())

        expected = output()
        modules = list(self._network.named_modules())
        last = [[module for name, module in modules if name.endswith(endings)][-1:] for endings in TOKENWISE]
        hooks = [module.register_forward_pre_hook(_class_token_only) for layers in last for module in layers]
        try:
            keep = unchanged()
        except RuntimeError:
            keep = False
        if not keep:
            for hook in hooks:
                hook.remove()
        if expected.ndim != 2 or not (keep or unchanged()):
            raise InputError(
                f"Encoder '{self.encoder.name}' does not give one finite, repeatable vector for a tile. "
                "Check its weights, or choose a model that pools its tokens and masks none."
            )
        return int(expected.shape[1])


def _class_token_only(_: nn.Module, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    return (arguments[0][:, :1], *arguments[1:])


def _packed(layer: nn.Linear) -> tuple[torch.Tensor, torch.Tensor | None]:
    """Weight and bias in bfloat16 and in oneDNN's own layout. Autocast would convert them again for every block."""
    weight = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach().bfloat16(), BLOCK_TOKENS)
    return weight, None if layer.bias is None else layer.bias.detach().bfloat16()


def _through_onednn(
    layer: nn.Linear, packed: tuple[torch.Tensor, torch.Tensor | None] | None, tokens: torch.Tensor
) -> torch.Tensor:
    """The call that torch.compile makes. torch's default for float32 is MKL, which is slower on AMD's processors."""
    mixed = torch.is_autocast_enabled("cpu")
    if (mixed and not packed) or not torch.is_inference_mode_enabled():
        return nn.Linear.forward(layer, tokens)
    operands = (tokens.bfloat16(), *packed) if mixed and packed else (tokens, layer.weight, layer.bias)
    return torch.ops.mkldnn._linear_pointwise(operands[0].contiguous(), *operands[1:], "none", [], "")
