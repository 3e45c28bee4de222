"""Build an encoder's network from its weights: normalised `(tiles, 3, px, px)` in, `(tiles, dimensions)` out.

Each library is imported only by its own loader, because importing one takes seconds.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch
from safetensors import SafetensorError
from torch import nn

from pyutils.encoders.catalogue import SWIGLU_LAYERS
from pyutils.encoders.checkpoint import State, count_blocks, read_state
from pyutils.encoders.recipe import Encoder
from pyutils.task.errors import InputError, is_out_of_memory


class Network(nn.Module):
    """A library's model, and the call that gives its embedding."""

    def __init__(self, model: nn.Module, embed: Callable[[Any, torch.Tensor], torch.Tensor]) -> None:
        super().__init__()
        self.model, self._embed = model, embed

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self._embed(self.model, images)


def load_network(encoder: Encoder, weights: Path) -> nn.Module:
    """In float32 on the CPU. Weights that do not fill the architecture are refused, never left random."""
    with load_errors_reported(encoder):
        return LOADERS[encoder.library](encoder, weights).float().eval().requires_grad_(False)


@contextmanager
def load_errors_reported(encoder: Encoder) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if isinstance(error, InputError) or is_out_of_memory(error):
            raise
        detail = f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"
        raise InputError(f"Encoder '{encoder.name}' cannot be loaded ({detail}). {_remedy(encoder, error)}") from error


def _remedy(encoder: Encoder, error: Exception) -> str:
    if isinstance(error, ImportError):
        return "Python lacks something that its code imports. Install that, or build the image again."
    if isinstance(error, (SafetensorError, EOFError)) or "PytorchStreamReader" in str(error):
        return "Its weights are damaged or cut short. Copy them again, or delete them to have them downloaded."
    if isinstance(error, UnpicklingError):
        return "Its file holds more than weights, or is damaged, and is never run as code. Save it as safetensors."
    if isinstance(error, (KeyError, OSError)) or "state_dict" in str(error) or "no weights for" in str(error):
        return "Its files do not fit this model. Check that they are the ones that its makers published."
    if encoder.remote_code:
        return "Its makers' code failed. Try another commit of it; downloading this one again will not help."
    return "Its library cannot run it. Check that --encoders names the library that saved it."


def transformers_model(weights: Path) -> Any:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    model, report = transformers.AutoModel.from_pretrained(
        weights, local_files_only=True, trust_remote_code=False, dtype=torch.float32, output_loading_info=True
    )
    # Checkpoints of ViTs often lack the pooler, which the class token does not pass through.
    missing = [key for key in report["missing_keys"] if not (key.startswith("pooler.") and _has_class_token(model))]
    if missing:
        raise ValueError(f"there are no weights for {sorted(missing)[0]}")
    return model


def open_clip_model(weights: Path) -> Any:
    import open_clip

    return open_clip.create_model(f"local-dir:{weights}", require_pretrained=True)


def _has_class_token(model: nn.Module) -> bool:
    return any(name.endswith("cls_token") for name, _ in model.named_parameters())


def _pool(tokens: torch.Tensor, pooling: str, *, prefix: int) -> torch.Tensor:
    """`prefix` counts the class and register tokens, which come before the patches."""
    return torch.cat([tokens[:, 0], tokens[:, prefix:].mean(dim=1)], dim=1) if pooling == "cls+mean" else tokens[:, 0]


def _transformers(encoder: Encoder, weights: Path) -> nn.Module:
    model = transformers_model(weights)
    if hasattr(model, "get_image_features"):
        model.text_model = None
        return Network(model, lambda model, images: model.get_image_features(pixel_values=images).pooler_output)
    if _has_class_token(model):
        prefix = 1 + getattr(model.config, "num_register_tokens", 0)
        return Network(
            model, lambda model, images: _pool(model(images).last_hidden_state, encoder.pooling, prefix=prefix)
        )
    return Network(model, lambda model, images: model(images).pooler_output.flatten(1))


def _timm(encoder: Encoder, weights: Path) -> nn.Module:
    import timm

    state = read_state(encoder, weights)
    layers = {"SwiGLUPacked": timm.layers.SwiGLUPacked, "SiLU": nn.SiLU}
    stated = encoder.arguments if encoder.architecture else _implied_arguments(state)
    arguments = {key: layers.get(str(value), value) for key, value in stated.items()}
    if encoder.architecture is None:
        model = timm.create_model(f"local-dir:{weights}", pretrained=True, num_classes=0, **arguments)
        return Network(model, lambda model, images: out[:, 0] if (out := model(images)).ndim == 3 else out)
    # On the meta device nothing is initialised, which for a billion parameters saves a minute and 4 GB.
    with torch.device("meta"):
        model = timm.create_model(
            encoder.architecture,
            img_size=encoder.crop_px or encoder.tile_px,
            depth=count_blocks(state, "blocks."),
            num_classes=0,
            **arguments,
        )
    model.load_state_dict(state, assign=True)
    if encoder.pooling == "output":
        return model
    return Network(
        model,
        lambda model, images: _pool(model.forward_features(images), encoder.pooling, prefix=model.num_prefix_tokens),
    )


def _implied_arguments(state: State) -> dict[str, object]:
    """What a timm model's config cannot hold, or often leaves out, and its weights show."""
    wide, narrow = (state.get(f"blocks.0.mlp.fc{number}.weight") for number in (1, 2))
    gated = wide is not None and narrow is not None and len(wide) == 2 * narrow.shape[1]
    return (SWIGLU_LAYERS if gated else {}) | ({"init_values": 1e-5} if "blocks.0.ls1.gamma" in state else {})


def _open_clip(encoder: Encoder, weights: Path) -> nn.Module:
    return Network(open_clip_model(weights), lambda model, images: model.encode_image(images))


def _conch(encoder: Encoder, weights: Path) -> nn.Module:
    from pyutils.encoders.conch import load_conch, load_conch_v1_5

    return (load_conch if encoder.library == "conch" else load_conch_v1_5)(encoder, weights)


def _ctranspath(encoder: Encoder, weights: Path) -> nn.Module:
    from pyutils.encoders.ctranspath import load_ctranspath

    return load_ctranspath(encoder, weights)


LOADERS: dict[str, Callable[[Encoder, Path], nn.Module]] = {
    "transformers": _transformers,
    "timm": _timm,
    "open_clip": _open_clip,
    "conch": _conch,
    "conch_v1_5": _conch,
    "ctranspath": _ctranspath,
}
