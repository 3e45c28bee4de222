"""The versions of the code that decides a feature's numbers. They are in its key, and the source text is not.

Raising one makes every user encode again, so raise it only when the numbers change. `tests/encoders/test_golden.py`
fails if they change and it does not.
"""

from pyutils.encoders.recipe import Encoder
from pyutils.tables.features import Recipe

# Decoding, resampling and colour: from a slide's file to a tile's pixels.
PIXEL_VERSION = 1
# From a tile's pixels to its embedding, by `Encoder.library`.
LOADER_VERSIONS = {"transformers": 1, "timm": 1, "open_clip": 1, "conch": 1, "conch_v1_5": 1, "ctranspath": 1}
# From another tool's feature file to ours. Raising it only imports again.
IMPORT_VERSION = 2


def numbers_recipe(encoder: Encoder, *, precision: str, apply_icc: bool) -> Recipe:
    """What decides an encoder's numbers besides the tiles, as a feature file records it."""
    recipe = Recipe(
        encoder=encoder.name,
        weights_sha256=encoder.weights_sha256,
        pooling=encoder.pooling,
        mean=list(encoder.mean) if encoder.mean else None,
        std=list(encoder.std) if encoder.std else None,
        precision=precision,
        resampling=encoder.resampling,
        apply_icc=apply_icc,
        pixel_version=PIXEL_VERSION,
        loader_version=LOADER_VERSIONS[encoder.library],
    )
    if encoder.sample_error:
        recipe["sample_error"] = encoder.sample_error
    if encoder.crop_px:
        recipe["crop_px"] = encoder.crop_px
    return recipe
