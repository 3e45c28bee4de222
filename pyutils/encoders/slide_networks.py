"""From all tile features of a slide to one vector, by a pretrained slide encoder."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import gelu

from pyutils.device import task_device
from pyutils.encoders.checkpoint import State, count_blocks, linear, normed, read_state
from pyutils.encoders.longnet import longnet
from pyutils.encoders.networks import load_errors_reported
from pyutils.encoders.recipe import Encoder
from pyutils.slides.grid import spacing
from pyutils.tables.features import embedding_blocks, feature_stamp, feature_writer, read_corners
from pyutils.task.errors import InputError

# From `(tiles, dimensions)` features, their `(tiles, 2)` level-0 corners and their level-0 side.
Network = Callable[[torch.Tensor, torch.Tensor, int], torch.Tensor]
# Tiles whose side differs by more than this share from the makers' are refused.
TOLERANCE = 0.05


def load_slide_network(encoder: Encoder, weights: Path) -> Callable[[np.ndarray, np.ndarray, int], np.ndarray]:
    """A `Network` on this task's device, from arrays to one checked row."""
    device = task_device()
    with load_errors_reported(encoder):
        network = NETWORKS[encoder.library](encoder, weights, device)

    def embed(tiles: np.ndarray, corners: np.ndarray, side: int) -> np.ndarray:
        with torch.inference_mode(), load_errors_reported(encoder):
            output = network(torch.tensor(tiles, device=device), torch.tensor(corners, device=device), side)
            vector = output.float().numpy(force=True).reshape(1, -1)
            if vector.size != encoder.width or not np.isfinite(vector).all():
                raise ValueError(f"it does not give {encoder.width} finite numbers for a slide")
        return vector

    return embed


def run_whole_slides(features: Path, encoder: Encoder, weights: Path, out: Path, threads: int = 1) -> None:
    torch.set_num_threads(threads)
    encode_whole_slides(encoder, weights, sorted(features.glob("*.parquet")), out)


def encode_whole_slides(encoder: Encoder, weights: Path, files: list[Path], out: Path) -> None:
    """For each file of tile features, a feature file with one row."""
    network = load_slide_network(encoder, weights)
    for file in files:
        stamp, corners = feature_stamp(file), read_corners(file)
        _check(encoder, file.stem, stamp["recipe"].get("tile_um"), placed=corners is not None)
        tiles = np.vstack(list(embedding_blocks(file)))
        corners = np.zeros((len(tiles), 2), int) if corners is None else corners
        vector = network(tiles, corners, stamp["slide"].get("tile_level0_px") or spacing(corners))
        stamp["recipe"] |= {
            "encoder": encoder.name,
            "dimensions": vector.size,
            "weights_sha256": encoder.weights_sha256,
            "tile_weights_sha256": stamp["recipe"].get("weights_sha256"),
        }
        with feature_writer(out / file.name, stamp) as writer:
            writer.append(vector, None)


def _check(encoder: Encoder, slide: str, tile_um: float | None, *, placed: bool) -> None:
    needed = (encoder.tile_px or 0) * encoder.tile_mpp
    if tile_um and abs(tile_um / needed - 1) > TOLERANCE:
        raise InputError(
            f"Slide {slide}: its tiles are {tile_um:g} µm wide, and {encoder.name} was trained on {needed:g} µm. "
            "Give the slides in place of their features, or features of such tiles."
        )
    if encoder.arguments.get("positions") and not placed:
        raise InputError(
            f"Slide {slide}: {encoder.name} needs the tiles' positions, and its features have none. "
            "Give feature files with coordinates, or the slides."
        )


def _attention(state: State, name: str, rows: torch.Tensor) -> torch.Tensor:
    value, gate = (linear(state, f"{name}.attention_{part}.0", rows) for part in "ab")
    return linear(state, f"{name}.attention_c", value.tanh() * gate.sigmoid()).softmax(dim=0)[:, 0]


def _gated_attention(encoder: Encoder, state: State, tiles: torch.Tensor, *_: object) -> torch.Tensor:
    """One `layer` and a `gate` on it. The attention `pools` that layer's output, or the tiles themselves."""
    names = encoder.arguments
    hidden = linear(state, names["layer"], tiles).relu()
    return _attention(state, names["gate"], hidden) @ (tiles if names["pools"] == "tiles" else hidden)


def _madeleine(encoder: Encoder, state: State, tiles: torch.Tensor, *_: object) -> torch.Tensor:
    """Three layers, whose last one's columns are dealt in turn to several heads of attention."""
    for at in (0, 4, 8):
        tiles = gelu(
            normed(state, f"wsi_embedders.pre_attn.{at + 1}", linear(state, f"wsi_embedders.pre_attn.{at}", tiles))
        )
    heads = tiles.unflatten(1, (-1, count_blocks(state, "wsi_embedders.attn."))).unbind(dim=2)
    pooled = [_attention(state, f"wsi_embedders.attn.{at}", head) @ head for at, head in enumerate(heads)]
    return linear(state, "projector", torch.stack(pooled, dim=1).flatten())


def _of_weights(forward: Callable[..., torch.Tensor], encoder: Encoder, weights: Path, device: torch.device) -> Network:
    state = {key: value.to(device, torch.float32) for key, value in read_state(encoder, weights).items()}
    return partial(forward, encoder, state)


def _remote(encoder: Encoder, weights: Path, device: torch.device) -> Network:
    """The makers' own code, from the folder: their method `call`, and of what it returns any one `result`."""
    from pyutils.encoders.remote_code import makers_model

    model = makers_model(encoder, weights)
    call, names = getattr(model.to(device).float().eval(), encoder.arguments["call"]), encoder.arguments

    def forward(tiles: torch.Tensor, corners: torch.Tensor, side: int) -> torch.Tensor:
        with torch.autocast(device.type, getattr(torch, encoder.half), enabled=device.type == "cuda"):
            output = call(tiles[None], corners[None], side) if names.get("positions") else call(tiles[None])
        return output[names["result"]] if "result" in names else output

    return forward


NETWORKS: dict[str, Callable[[Encoder, Path, torch.device], Network]] = {
    "remote": _remote,
    "gated_attention": partial(_of_weights, _gated_attention),
    "madeleine": partial(_of_weights, _madeleine),
    "longnet": partial(_of_weights, lambda encoder, *inputs: longnet(*inputs)),
}
