"""A folder of weights: which files count, and what they say of the model."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pyutils.encoders.catalogue import CLIP
from pyutils.encoders.recipe import Encoder
from pyutils.task.errors import InputError
from pyutils.task.files import sha256
from pyutils.task.records import write_record

ORIGIN_FILE = "origin.json"


def weight_files(encoder: Encoder, names: Sequence[str]) -> list[str]:
    """The weights among a model's files, with their index if they are in shards. Safetensors come first."""
    if encoder.file:
        if encoder.file not in names:
            raise InputError(f"Encoder '{encoder.name}': there is no {encoder.file} among its files. Add it.")
        return [encoder.file]
    if encoder.library == "open_clip":
        prefixes: tuple[str, ...] = ("open_clip_",)
    else:
        prefixes = ("pytorch_model_vision",) if encoder.library == "conch_v1_5" else ("model", "pytorch_model")
    for prefix in (*prefixes, ""):
        for suffix in (".safetensors", ".bin", ".pth", ".pt"):
            candidates = [
                name for name in names if name.startswith(prefix) and name.removesuffix(".index.json").endswith(suffix)
            ]
            if whole := [name for name in candidates if name == prefix + suffix]:
                return whole
            if len(candidates) == 1 or any(name.endswith(".index.json") for name in candidates):
                return sorted(candidates)
            if candidates:
                raise InputError(
                    f"Encoder '{encoder.name}': several files could be its weights ({', '.join(candidates)}). Keep one."
                )
    raise InputError(
        f"Encoder '{encoder.name}': there are no weights among its files. Add its .safetensors or .bin file."
    )


def weight_paths(encoder: Encoder, weights: Path) -> list[Path]:
    """`weights` is a model's folder, or the one file that is all it has."""
    if weights.is_file():
        return [weights]
    return [weights / name for name in weight_files(encoder, sorted(file.name for file in weights.iterdir()))]


def resolve(encoder: Encoder, weights: Path, *, tile_mpp: float | None = None) -> Encoder:
    """Complete a record from its files: input size, colour statistics, and exactly which weights these are."""
    digest = sha256(*weight_paths(encoder, weights), *(sorted(weights.glob("*.py")) if encoder.remote_code else ()))
    revision = "unknown"
    if (weights / ORIGIN_FILE).exists():
        origin = json.loads((weights / ORIGIN_FILE).read_text(encoding="utf-8"))
        revision = origin["revision"]
        pinned_elsewhere = len(encoder.revision) == len(revision) and encoder.revision != revision
        if encoder.source and (origin["source"] != encoder.source or pinned_elsewhere):
            raise InputError(
                f"Encoder '{encoder.name}': its folder holds {origin['source']} at {revision[:8]}, not "
                f"{encoder.source} at {encoder.revision[:8]}. Delete it from --model_dir, or rename the encoder."
            )
    if encoder.tile_px is None:
        encoder = _with_input_settings(encoder, weights)
    return replace(
        encoder,
        local=None,
        revision=revision,
        tile_mpp=tile_mpp if tile_mpp and not encoder.over else encoder.tile_mpp,
        weights_sha256=digest,
    )


def run_resolving(encoder: Encoder, weights: Path, out: Path, tile_mpp: float | None = None) -> None:
    write_record(out, resolve(encoder, weights, tile_mpp=tile_mpp))


def _with_input_settings(encoder: Encoder, folder: Path) -> Encoder:
    name = {"timm": "config.json", "open_clip": "open_clip_config.json"}.get(
        encoder.library, "preprocessor_config.json"
    )
    try:
        config = json.loads((folder / name).read_text(encoding="utf-8"))
        if encoder.library == "timm":
            colours = config.get("pretrained_cfg", config)
            size = colours["input_size"][1:]
        elif encoder.library == "open_clip":
            # What open_clip assumes when a model's settings are silent.
            colours = CLIP | config.get("preprocess_cfg", {})
            size = config["model_cfg"]["vision_cfg"].get("image_size", 224)
        else:
            plain = not config.get("do_normalize", True)
            colours = {
                "mean": [0] * 3 if plain else config["image_mean"],
                "std": [1] * 3 if plain else config["image_std"],
            }
            size = (config.get("do_center_crop", True) and config.get("crop_size")) or config["size"]
        sides = size.values() if isinstance(size, dict) else size if isinstance(size, list) else [size]
        return replace(encoder, tile_px=int(min(filter(None, sides))), mean=colours["mean"], std=colours["std"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"Encoder '{encoder.name}': its input size and colour statistics cannot be read from {name} "
            f"({type(error).__name__}). Give the whole folder of a {encoder.library} model, as its library saves it."
        ) from None
