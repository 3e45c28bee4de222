"""The encoder's half of a feature's key. The other half is the digest of the slide's grid."""

import hashlib
import json

from pyutils.encoders.recipe import Encoder
from pyutils.encoders.versions import numbers_recipe
from pyutils.store.features import Wanted


def wanted(encoders: list[Encoder], *, apply_icc: bool, max_dropped: float) -> Wanted:
    """The recipe and the key of each resolved encoder. Descriptions and source text are in neither."""
    keys, recipes = {}, {}
    for encoder in encoders:
        recipe = numbers_recipe(encoder, precision=encoder.precision, apply_icc=apply_icc)
        # How the network is built, which a feature file does not record.
        structure = [encoder.library, encoder.architecture, encoder.arguments, encoder.tile_px]
        decisive = json.dumps([recipe, structure], sort_keys=True)
        keys[encoder.name], recipes[encoder.name] = hashlib.sha256(decisive.encode()).hexdigest(), recipe
    return Wanted(keys, recipes, max_dropped)
