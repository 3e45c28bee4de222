"""Group the encoders by the size and scale of their tiles."""

from collections import defaultdict

from pyutils.encoders.geometry import Geometry
from pyutils.encoders.recipe import Encoder
from pyutils.plan.keys import wanted
from pyutils.run.parameters import Parameters
from pyutils.slides.settings import Tiling


def geometries_of(encoders: list[Encoder], options: Parameters, *, measured: bool) -> dict[str, Geometry]:
    sharing, rules = defaultdict(list), options.tiling
    for encoder in encoders:
        assert encoder.tile_px
        sharing[encoder.tile_px, encoder.tile_mpp].append(encoder)
    required = [size for size, alike in sharing.items() if not all(encoder.variant_of for encoder in alike)]
    finest = min(required, key=lambda size: (size[0] * size[1], size), default=None)
    # The seed is left out unless it matters, so that changing it encodes nothing again.
    seed = options.seed if rules.max_tiles else None
    return {
        f"{size[0]} px at {size[1]} mpp": Geometry(
            Tiling(*size, rules.tissue_mask, rules.min_tissue, rules.max_tiles, seed, rules.other_stains),
            size in required,
            measured and size == finest,
            wanted(alike, apply_icc=options.encoding.apply_icc, max_dropped=rules.max_dropped_tiles),
            finest=size == finest,
        )
        for size, alike in sharing.items()
    }
